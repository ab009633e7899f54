#pragma once

#include <vector>

#include "varlake/hudi/table_location.h"
#include "varlake/ingest/inputs.h"
#include "varlake/table.h"

namespace varlake {

/// Writes inputs in as many commits as the options ask for, from where they say to start.
Result<WriteSummary> WriteInParts(const hudi::TableLocation& table, std::vector<Input> inputs,
                                  const WriteOptions& options);

}  // namespace varlake
