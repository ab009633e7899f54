#include "varlake/changes.h"

#include "varlake/table/changes/change_cursor.h"
#include "varlake/table/changes/change_range.h"
#include "varlake/table/changes/change_reading.h"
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

Result<ReaderPtr> OpenFeed(const ChangeRange& range, const Resources& resources) {
  ARROW_ASSIGN_OR_RAISE(ChangeSource source, OpenChangeSource(range, resources));
  return std::make_shared<ChangeFeed>(std::move(source), range.commits,
                                      ThreadCount(resources.threads), resources.memory_limit / 4);
}

Result<ReaderPtr> OpenLatestState(const ChangeRange& range, const Resources& resources) {
  ARROW_ASSIGN_OR_RAISE(const LatestState state, LatestState::Of(range));
  auto meter = std::make_shared<ReadMeter>();
  ScanSource source = ScanSource::Of(state.touched, meter);
  return StartScan(std::move(source), {.where = state.where, .resources = resources},
                   std::move(meter));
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
