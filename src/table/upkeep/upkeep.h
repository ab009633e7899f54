#pragma once

#include <string>
#include <vector>

#include "varlake/hudi/file_slice.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table.h"
#include "varlake/upkeep.h"
#include "varlake/util/error.h"

namespace varlake {

class Coordinator;

/// Compact(), Cluster() and Clean(), for a table on any storage. With a coordinator, other
/// processes write a compaction's files, which the summary then does not count.
Result<RewriteSummary> CompactTable(const hudi::TableLocation& table, const RewriteOptions& options,
                                    const Coordinator* coordinator = nullptr);
Result<RewriteSummary> ClusterTable(const hudi::TableLocation& table, const std::string& by,
                                    const RewriteOptions& options);
Result<CleanSummary> CleanTable(const hudi::TableLocation& table, const CleanOptions& options);

/// A worker's share of a compaction.
Status CompactInto(hudi::Transaction& part, const hudi::TableLocation& table,
                   const std::vector<hudi::FileSlice>& slices, const RewriteOptions& options);

/// Compacts, cleans and archives as far as that is due. For a writer that has just committed and
/// still holds the lock. `time_before` is when the last write before it was requested.
/// `options` and `shredding` are the write's own; the table's remembered ones
/// fill their gaps. Gives what failed as warnings, since the write stands regardless.
std::vector<std::string> RunDueUpkeep(const hudi::TableLocation& table,
                                      std::string_view time_before, const UpkeepOptions& options,
                                      const std::vector<std::string>& shredding,
                                      const Resources& resources, const Coordinator* coordinator);

}  // namespace varlake
