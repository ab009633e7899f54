#pragma once

#include <string>
#include <vector>

#include "varlake/hudi/table_location.h"
#include "varlake/table.h"
#include "varlake/util/error.h"

namespace varlake {

/// Write(), for a table on any storage.
Result<WriteSummary> WriteTable(const hudi::TableLocation& table,
                                const std::vector<std::string>& inputs,
                                const WriteOptions& options);

/// Delete(), likewise.
Result<WriteSummary> DeleteFromTable(const hudi::TableLocation& table, const std::string& where,
                                     const WriteOptions& options);

}  // namespace varlake
