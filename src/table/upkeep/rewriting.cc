#include "varlake/table/upkeep/rewriting.h"

#include <arrow/memory_pool.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "varlake/hudi/service_plans.h"
#include "varlake/table/files/stored_rows.h"
#include "varlake/table/writer_turn.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

int64_t TotalBytes(const Slices& slices) {
  int64_t bytes = 0;
  for (const hudi::FileSlice* slice : slices) bytes += BaseBytes(*slice) + LogBytes(*slice);
  return bytes;
}

}  // namespace

Result<Slices> Rewrite::UnclaimedSlices() {
  ARROW_ASSIGN_OR_RAISE(const auto claimed, hudi::GroupsInPendingCompactions(table_->timeline));
  Slices slices;
  for (const hudi::FileSlice& slice : table_->slices) {
    if (!claimed.contains({slice.partition, slice.file_id})) slices.push_back(&slice);
  }
  if (slices.size() != table_->slices.size()) {
    summary_.warnings.push_back(
        fmt::format("file groups that another engine plans to compact were left to it: {}",
                    table_->slices.size() - slices.size()));
  }
  return slices;
}

Status Rewrite::Commit(const Slices& inputs, hudi::TransactionOptions transaction,
                       hudi::CommitMetadata metadata, const std::function<Status()>& write) {
  summary_.bytes_read = TotalBytes(inputs);
  for (const hudi::FileSlice* slice : inputs) {
    summary_.files_read += std::ssize(slice->log_files) + (slice->base_file ? 1 : 0);
  }
  ARROW_ASSIGN_OR_RAISE(metadata.schema, table_->timeline.ReadAvroSchema());
  const auto write_in = [&](hudi::Transaction& begun) {
    Join(begun);
    return write();
  };
  return RunTransaction(table_->timeline, std::move(transaction), std::move(metadata), write_in)
      .Value(&summary_.instant);
}

void Rewrite::Join(hudi::Transaction& transaction) {
  target_ = {.transaction = &transaction,
             .schema = table_->schema,
             .base_format = table_->config().base_format};
}

Status Rewrite::WriteFiles(Distribution rows, const Slices& done,
                           const std::function<hudi::WriteStat(size_t)>& stat_of) {
  std::mutex mutex;
  const auto count = [&](hudi::WriteStat& stat) {
    if (stat.previous_commit.empty()) stat.num_inserts = stat.num_writes;
    const std::scoped_lock lock(mutex);
    summary_.rows += stat.num_writes;
    summary_.bytes_written += stat.file_size;
    ++summary_.files_written;
    return Status::OK();
  };
  const int64_t bytes = TotalBytes(done);
  rows.on_progress = [&, rows_before = summary_.rows](Progress progress) {
    ReleaseIfTight(options_.resources);
    if (!options_.on_progress) return;
    progress.rows += rows_before;
    progress.fraction = (static_cast<double>(bytes_done_) +
                         progress.fraction.value_or(0) * static_cast<double>(bytes)) /
                        static_cast<double>(summary_.bytes_read);
    options_.on_progress(progress);
  };
  rows.open = [&](size_t destination) {
    return OpenRewrittenBaseFile(target_, stat_of(destination), count);
  };
  rows.schema = table_->schema;
  rows.forced_layouts = forced_;
  rows.reads.key_columns = table_->config().key_fields;
  rows.resources = options_.resources;
  ARROW_RETURN_NOT_OK(Distribute(std::move(rows)));
  bytes_done_ += bytes;
  return Status::OK();
}

RewriteOptions WithinMemoryLimit(RewriteOptions options) {
  // A row group that is being read, one that is being written, and a page of each column of both.
  constexpr int64_t kBytesPerThread = int64_t{96} << 20;
  Resources& resources = options.resources;
  if (resources.threads == 0) {
    resources.threads = static_cast<int>(
        std::clamp<int64_t>(resources.memory_limit / kBytesPerThread, 1, ThreadCount(0)));
  }
  return options;
}

void ReleaseIfTight(const Resources& resources) {
  constexpr int64_t kAmple = int64_t{320} << 20;
  if (resources.memory_limit < kAmple) arrow::default_memory_pool()->ReleaseUnused();
}

int64_t LogBytes(const hudi::FileSlice& slice) {
  int64_t bytes = 0;
  for (const hudi::DataFile& log : slice.log_files) bytes += log.size;
  return bytes;
}

int64_t BaseBytes(const hudi::FileSlice& slice) {
  return slice.base_file ? slice.base_file->size : 0;
}

std::vector<Slices> InWaves(const Slices& slices, const Resources& resources) {
  // Rows grow about fourfold when decoded, and ReadStoredRows() holds an eighth of the limit.
  const int64_t most = resources.memory_limit / 40;
  std::vector<Slices> waves;
  int64_t room = 0;
  for (const hudi::FileSlice* slice : slices) {
    const int64_t bytes = BaseBytes(*slice) + LogBytes(*slice);
    if (waves.empty() || bytes > room) {
      waves.emplace_back();
      room = most;
    }
    waves.back().push_back(slice);
    room -= bytes;
  }
  return waves;
}

}  // namespace varlake
