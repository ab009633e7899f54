#pragma once

#include <memory>
#include <string>

#include "varlake/shredding/layout.h"
#include "varlake/table/snapshot.h"
#include "varlake/upkeep.h"

namespace varlake {

/// Replaces each partition's file groups with sorted ones of about `file_bytes` on disk, in one
/// commit. The caller holds the lock.
Result<RewriteSummary> ClusterSlices(const std::shared_ptr<const Snapshot>& table,
                                     const std::string& by, int64_t file_bytes,
                                     const Layouts& forced, const RewriteOptions& options);

}  // namespace varlake
