#pragma once

#include <string>
#include <vector>

#include "varlake/hudi/table_location.h"
#include "varlake/table.h"
#include "varlake/upkeep.h"
#include "varlake/util/error.h"

namespace varlake {

/// Compact(), Cluster() and Clean(), for a table on any storage.
Result<RewriteSummary> CompactTable(const hudi::TableLocation& table,
                                    const RewriteOptions& options);
Result<RewriteSummary> ClusterTable(const hudi::TableLocation& table, const std::string& by,
                                    const RewriteOptions& options);
Result<CleanSummary> CleanTable(const hudi::TableLocation& table, const CleanOptions& options);

/// Compacts, cleans and archives as far as that is due. For a writer that has just committed and
/// still holds the lock. `options` and `shredding` are the write's own; the table's remembered ones
/// fill their gaps. Gives what failed as warnings, since the write stands regardless.
std::vector<std::string> RunDueUpkeep(const hudi::TableLocation& table,
                                      const UpkeepOptions& options,
                                      const std::vector<std::string>& shredding,
                                      const Resources& resources);

}  // namespace varlake
