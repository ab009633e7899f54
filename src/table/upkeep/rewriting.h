#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "varlake/shredding/layout.h"
#include "varlake/table/files/distribute.h"
#include "varlake/table/files/hudi_sinks.h"
#include "varlake/table/snapshot.h"
#include "varlake/upkeep.h"

// What compaction and clustering have in common.

namespace varlake {

using Slices = std::vector<const hudi::FileSlice*>;

/// One commit that moves rows into new base files.
class Rewrite {
 public:
  /// `forced` are the layouts that are not to be inferred. The arguments must outlive the rewrite.
  Rewrite(std::shared_ptr<const Snapshot> table, const Layouts& forced,
          const RewriteOptions& options)
      : table_(std::move(table)), forced_(forced), options_(options) {}

  /// The slices that no pending compaction has claimed. Any others get a warning.
  Result<Slices> UnclaimedSlices();

  /// Commits what `write` makes of `inputs`, with the table's schema.
  Status Commit(const Slices& inputs, hudi::TransactionOptions transaction,
                hudi::CommitMetadata metadata, const std::function<Status()>& write);

  /// In place of Commit(), to write files for a transaction that another commits.
  void Join(hudi::Transaction& transaction);
  hudi::Transaction& transaction() const { return *target_.transaction; }

  /// For `write`: distributes the rows of `done`, the next of the inputs, into base files that
  /// start from `stat_of(destination)`.
  Status WriteFiles(Distribution rows, const Slices& done,
                    const std::function<hudi::WriteStat(size_t destination)>& stat_of);

  const RewriteSummary& summary() const { return summary_; }

 private:
  std::shared_ptr<const Snapshot> table_;
  const Layouts& forced_;
  const RewriteOptions& options_;
  CommitTarget target_{};
  int64_t bytes_done_ = 0;
  RewriteSummary summary_;
};

/// Fewer threads where the memory limit has no room for one on each core, unless they are given.
RewriteOptions WithinMemoryLimit(RewriteOptions options);

/// The allocator keeps freed memory for a while, which is quicker but can be as much again as a
/// rewrite uses. Under a small limit, this hands it back.
void ReleaseIfTight(const Resources& resources);

int64_t LogBytes(const hudi::FileSlice& slice);
int64_t BaseBytes(const hudi::FileSlice& slice);

/// Neighbouring slices, so few that their merged logs and decoded rows fit in memory together. A
/// large slice is alone.
std::vector<Slices> InWaves(const Slices& slices, const Resources& resources);

}  // namespace varlake
