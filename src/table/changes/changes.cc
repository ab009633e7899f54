#include "varlake/changes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "varlake/hudi/clean.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/changes/change_batches.h"
#include "varlake/table/changes/change_cursor.h"
#include "varlake/table/changes/change_range.h"
#include "varlake/table/changes/commit_changes.h"
#include "varlake/table/read/scan_source.h"

namespace varlake {
namespace {

using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

class ChangeFeed : public arrow::RecordBatchReader {
 public:
  ChangeFeed(ChangeSource source, std::vector<const hudi::Instant*> commits, int threads,
             int64_t memory_budget)
      : source_(std::move(source)),
        commits_(std::move(commits)),
        stream_(threads, memory_budget, [this] { return NextTask(); }) {}

  std::shared_ptr<arrow::Schema> schema() const override { return source_.schema; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    return stream_.Next().Value(batch);
  }

  Status Close() override {
    stream_.Cancel();
    return Status::OK();
  }

 private:
  Result<BatchStream::Task> NextTask() {
    while (next_task_ == tasks_.size()) {
      if (next_commit_ == commits_.size()) return BatchStream::Task();
      ARROW_ASSIGN_OR_RAISE(tasks_, CommitChangeTasks(source_, *commits_[next_commit_++]));
      next_task_ = 0;
    }
    return std::move(tasks_[next_task_++]);
  }

  const ChangeSource source_;
  const std::vector<const hudi::Instant*> commits_;
  size_t next_commit_ = 0;
  std::vector<BatchStream::Task> tasks_;
  size_t next_task_ = 0;
  /// Last, so that its threads start after and stop before all that they use.
  BatchStream stream_;
};

/// A clean since the range was found may have thinned the listing, and an update whose earlier
/// slice is gone would read as an insert.
Status CheckNotCleanedMeanwhile(const ChangeRange& range) {
  ARROW_ASSIGN_OR_RAISE(const auto now,
                        hudi::Timeline::Load(range.timeline.table(), range.timeline.config()));
  ARROW_ASSIGN_OR_RAISE(const std::string retained, hudi::EarliestRetainedTime(now));
  for (const hudi::Instant* commit : range.commits) {
    if (commit->time >= retained) continue;
    ARROW_ASSIGN_OR_RAISE(const auto metadata, range.timeline.ReadCommit(*commit));
    if (metadata.is_table_service()) continue;
    return Status::IOError(now.table().base_path,
                           ": cleaning has just removed the changes of commit ", commit->time);
  }
  return Status::OK();
}

Result<ReaderPtr> OpenFeed(const ChangeRange& range, const Resources& resources) {
  const int threads = ThreadCount(resources.threads);
  ARROW_ASSIGN_OR_RAISE(const auto schema, range.timeline.ReadSchema());
  ChangeSource source{.table = {range.timeline, hudi::WithMetaColumns(*schema)},
                      .schema = ChangeSchema(*schema),
                      .memory_budget = resources.memory_limit / 2 / threads};
  if (!range.commits.empty()) {
    ARROW_ASSIGN_OR_RAISE(source.file_groups, hudi::ListFileGroups(range.timeline.table()));
    // A consumer that polls must not pay for all of history each time.
    constexpr size_t kEarlierCommits = 30;
    ARROW_RETURN_NOT_OK(hudi::AddLostFiles(range.timeline, range.commits.size() + kEarlierCommits,
                                           source.file_groups));
    ARROW_RETURN_NOT_OK(CheckNotCleanedMeanwhile(range));
  }
  return std::make_shared<ChangeFeed>(std::move(source), range.commits, threads,
                                      resources.memory_limit / 4);
}

Result<ReaderPtr> OpenLatestState(const ChangeRange& range, const Resources& resources) {
  if (!range.timeline.config().populates_meta_fields) {
    return Status::Invalid(range.timeline.table().base_path, ": --latest-state needs the rows' ",
                           "commit times, and hoodie.populate.meta.fields is false");
  }
  // Rows carry requested times. Up to the start, those are in the range that completed after it.
  std::vector<std::string> overlapping;
  std::string_view oldest = range.start;
  for (const hudi::Instant* commit : range.commits) {
    if (commit->time > range.start) continue;
    overlapping.push_back(commit->time);
    oldest = std::min<std::string_view>(oldest, commit->time);
  }
  ScanOptions options{.where = fmt::format("{} > '{}'", hudi::kCommitTimeColumn, range.start),
                      .resources = resources};
  if (!overlapping.empty()) {
    options.where +=
        fmt::format(" or {} in ('{}')", hudi::kCommitTimeColumn, fmt::join(overlapping, "', '"));
  }
  ARROW_ASSIGN_OR_RAISE(const auto snapshot, Snapshot::Of(range.timeline));
  Snapshot touched = *snapshot;
  std::erase_if(touched.slices, [&](const hudi::FileSlice& slice) {
    return slice.log_files.empty() && slice.base_instant_time < oldest;
  });
  auto meter = std::make_shared<ReadMeter>();
  ScanSource source = ScanSource::Of(std::make_shared<const Snapshot>(std::move(touched)), meter);
  return StartScan(std::move(source), options, std::move(meter));
}

/// Lets the cursor move only past rows that were all handed out.
class CursorGuard final : public ChangeReader {
 public:
  CursorGuard(ReaderPtr rows, ChangeCursor cursor, std::string path)
      : rows_(std::move(rows)), cursor_(std::move(cursor)), path_(std::move(path)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const Status status = rows_->ReadNext(batch);
    is_cut_short_ |= !status.ok();
    is_drained_ |= !is_cut_short_ && *batch == nullptr;
    return status;
  }

  Status Close() override {
    is_cut_short_ = true;
    return rows_->Close();
  }

  Status SaveCursor() override {
    if (!is_drained_) return Status::Invalid("the changes were not read to their end");
    return path_.empty() ? Status::OK() : cursor_.Save(path_);
  }

 private:
  ReaderPtr rows_;
  ChangeCursor cursor_;
  std::string path_;
  bool is_cut_short_ = false;
  bool is_drained_ = false;
};

}  // namespace

Result<std::shared_ptr<ChangeReader>> Changes(const std::string& table,
                                              const ChangesOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const ChangeRange range, ChangeRange::Find(table, options));
  const auto open = options.latest_state ? OpenLatestState : OpenFeed;
  ARROW_ASSIGN_OR_RAISE(ReaderPtr rows, open(range, options.resources));
  return std::make_shared<CursorGuard>(std::move(rows), ChangeCursor::At(range.timeline, range.end),
                                       options.cursor);
}

}  // namespace varlake
