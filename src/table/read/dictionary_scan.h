#pragma once

#include <memory>
#include <string>
#include <vector>

#include "varlake/table.h"
#include "varlake/util/error.h"

namespace varlake {

/// As Scan(), but a column of text is a dictionary in those batches where it is stored as a small
/// one. So each batch has a schema of its own, and the reader's has only plain text.
Result<std::shared_ptr<ScanReader>> ScanKeepingDictionaries(const std::vector<std::string>& sources,
                                                            const ScanOptions& options);

}  // namespace varlake
