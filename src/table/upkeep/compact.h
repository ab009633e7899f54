#pragma once

#include <functional>
#include <memory>

#include "varlake/hudi/transaction.h"
#include "varlake/shredding/layout.h"
#include "varlake/table/snapshot.h"
#include "varlake/upkeep.h"

namespace varlake {

class Coordinator;

using SliceTest = std::function<Result<bool>(const hudi::FileSlice&)>;

/// Gives each slice that is `wanted` a new base file, in one commit. The caller holds the lock.
Result<RewriteSummary> CompactSlices(const std::shared_ptr<const Snapshot>& table,
                                     const SliceTest& wanted, const Layouts& forced,
                                     const RewriteOptions& options, const Coordinator* coordinator);

/// Writes the new base files of some slices for a compaction that has begun.
Status WriteCompacted(hudi::Transaction& transaction, const std::shared_ptr<const Snapshot>& table,
                      const std::vector<hudi::FileSlice>& slices, const Layouts& forced,
                      const RewriteOptions& options);

/// Whether a rewrite would lay out the Variants of a slice's base file as they are.
Result<bool> HasLayouts(const std::shared_ptr<const Snapshot>& table, const hudi::FileSlice& slice,
                        const Layouts& forced, const Resources& resources);

/// Whether the slice's base file has no column for a path that is pinned among the layouts.
Result<bool> LacksPins(const Snapshot& table, const hudi::FileSlice& slice, const Layouts& forced);

}  // namespace varlake
