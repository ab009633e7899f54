#pragma once

#include <arrow/io/type_fwd.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/hudi/heartbeat.h"
#include "varlake/hudi/timeline.h"

namespace varlake::hudi {

struct TransactionOptions {
  /// kCommit (copy-on-write), kDeltaCommit (merge-on-read) or kReplaceCommit (overwrite).
  Action action = Action::kDeltaCommit;
  /// See CommitMetadata::operation.
  std::string operation = "UPSERT";
  std::function<TimePoint()> clock = SystemTime;
  /// For kCompaction and kClustering: the plan, with `extra` as its `extraMetadata`.
  std::function<Result<std::string>(const Properties& extra)> plan;
};

/// One write to a table of timeline layout 2. The caller keeps other writers out from before it
/// loads the timeline until Commit() or Abort() returns. A transaction that is dropped stays
/// pending, as after a crash, until RollBack().
class Transaction {
 public:
  /// Picks a time above all on the timeline, and records the write as requested and inflight. Its
  /// heartbeat goes on until it ends or is dropped.
  static Result<std::unique_ptr<Transaction>> Begin(const Timeline& timeline,
                                                    TransactionOptions options);

  /// For another process to write files of the pending write `instant_time`. They wait in `folder`,
  /// where no reader looks, so any number of attempts can run. It ends with FinishPart().
  static Result<std::unique_ptr<Transaction>> BeginPart(const Timeline& timeline,
                                                        const std::string& instant_time,
                                                        std::string folder);

  /// Closes a part's files, and gives their stats and checksums.
  Result<CommitMetadata> FinishPart();

  /// Moves the files of finished parts, which go by their folders, into this write.
  Status Adopt(const std::map<std::string, CommitMetadata>& parts);

  const std::string& instant_time() const { return instant_.time; }

  /// Makes the markers of files that CreateFile() will be asked for, all at once, so that the wait
  /// for the disk does not grow with their number. Names go by partition.
  Status Announce(const std::multimap<std::string, std::string>& names);

  /// Creates a base, log or change file named for instant_time(), after its marker and, if need be,
  /// its partition. Close the stream before Commit(). Thread-safe.
  Result<std::shared_ptr<arrow::io::OutputStream>> CreateFile(const std::string& partition,
                                                              const std::string& name);

  /// Closes a finished file together with others, before the commit at the latest. Thread-safe.
  Status CloseLater(std::shared_ptr<arrow::io::OutputStream> file);

  /// Makes a finished file part of the commit. Thread-safe.
  void AddStat(WriteStat stat);

  /// Publishes the write in one step, with `metadata` plus the operation, the added stats and the
  /// checksums of the files.
  /// If another writer has got in its way (see CheckNoConflict), the error IsOvertaken().
  /// Created files that have no stat are removed first. After an error the write has not happened
  /// and can be aborted, unless IsCommitOutcomeUnknown().
  Result<Instant> Commit(CommitMetadata metadata);

  /// Removes all that the write has made. Refused once Commit() has, or may have, succeeded.
  Status Abort();

 private:
  Transaction(Timeline timeline, TransactionOptions options, Instant instant,
              std::unique_ptr<Heartbeat> heartbeat);

  Status PreparePartition(const std::string& partition) const;
  Status RemoveFilesWithoutStat(const std::vector<WriteStat>& stats);
  Status Publish(const Instant& completed, std::string_view content);

  const Timeline timeline_;
  const TransactionOptions options_;
  const Instant instant_;
  std::unique_ptr<Heartbeat> heartbeat_;
  bool may_be_committed_ = false;
  /// Empty unless this is a part.
  std::string part_folder_;

  std::mutex mutex_;
  std::set<std::string> prepared_partitions_;
  std::set<std::string> announced_files_;
  /// With their checksums, once they are closed.
  std::map<std::string, std::shared_ptr<std::string>> created_files_;
  std::vector<std::shared_ptr<arrow::io::OutputStream>> unclosed_files_;
  std::vector<WriteStat> stats_;
};

/// Whether Commit() failed in a way that may have left the write in the table. Do not undo
/// anything then: the next look at the timeline shows the write as completed or as pending.
bool IsCommitOutcomeUnknown(const Status& status);

/// Whether a Transaction, and not another engine, began this pending write.
Result<bool> WasBegunByVarlake(const Timeline& timeline, const Instant& pending);

/// Removes a pending write of layout 2: the files that its markers name, the markers, then its
/// timeline files. Can be repeated after a crash. Its writer must be gone.
Status RollBack(const Timeline& timeline, const Instant& pending);

}  // namespace varlake::hudi
