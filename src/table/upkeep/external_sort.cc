#include "varlake/table/upkeep/external_sort.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <numeric>

#include "varlake/table/upkeep/rewriting.h"
#include "varlake/util/parallel.h"
#include "varlake/util/row_selection.h"

namespace varlake {
namespace {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

/// A chunk of the result reads at least one block of every run, and so wants them small.
constexpr int64_t kBlockBytes = int64_t{128} << 10;

/// One thread finds where chunks end, so it compares only so many keys of a block.
constexpr int64_t kStridesInBlock = 16;

const arrow::BinaryArray& KeysOf(const arrow::RecordBatch& rows) {
  return static_cast<const arrow::BinaryArray&>(*rows.columns().back());
}

std::vector<int32_t> SortedOrder(const arrow::RecordBatch& rows) {
  const arrow::BinaryArray& keys = KeysOf(rows);
  std::vector<int32_t> order(keys.length());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t row) { return keys.GetView(row); });
  return order;
}

/// Never a slice, of which a BatchStore would keep the whole parent.
Result<BatchPtr> Copy(const arrow::RecordBatch& batch, std::span<const int32_t> rows) {
  arrow::ArrayVector columns;
  for (const auto& column : batch.columns()) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), CopyRows(*column, rows));
  }
  return arrow::RecordBatch::Make(batch.schema(), std::ssize(rows), std::move(columns));
}

}  // namespace

/// Walks the keys of one run, a block at a time.
class ExternalSort::KeyCursor {
 public:
  explicit KeyCursor(const Run& run) : run_(&run) {}

  bool done() const { return row_ == run_->rows; }
  int64_t row_bytes() const { return 1 + run_->bytes / run_->rows; }

  /// The next few rows, all in one block, and the key of the last.
  int64_t stride() const { return stride_; }
  std::string_view last_key() const { return last_key_; }

  /// How many rows of the stride come before `key`.
  int64_t CountBefore(std::string_view key) const {
    const int64_t first = row_ % run_->block_rows;
    int64_t count = 0;
    while (count < stride_ && keys_->GetView(first + count) < key) ++count;
    return count;
  }

  Status Advance(int64_t rows) {
    row_ += rows;
    if (done()) return Status::OK();
    const int64_t first = row_ % run_->block_rows;
    if (first == 0) {
      ARROW_ASSIGN_OR_RAISE(block_, run_->key_blocks[row_ / run_->block_rows].Load());
      keys_ = &KeysOf(*block_);
    }
    stride_ = std::min(1 + run_->block_rows / kStridesInBlock, keys_->length() - first);
    last_key_ = keys_->GetView(first + stride_ - 1);
    return Status::OK();
  }

  /// The rows that were passed since the last call.
  Range TakePassed() { return {run_, std::exchange(taken_, row_), row_}; }

 private:
  const Run* run_;
  int64_t row_ = 0;
  int64_t stride_ = 0;
  int64_t taken_ = 0;
  BatchPtr block_;
  const arrow::BinaryArray* keys_ = nullptr;
  std::string_view last_key_;
};

ExternalSort::ExternalSort(const SortKey& key, const Resources& resources)
    : key_(key),
      resources_(resources),
      // A run is there twice while it is joined. Offsets of 32 bits bound it too.
      run_bytes_(
          std::min(resources.memory_limit / 8 / ThreadCount(resources.threads), int64_t{1} << 30)),
      // Sorted rows, with their metadata spelt out, repay compression sooner than staged ones.
      store_(resources.memory_limit / 16, BatchStore::CachedBytes() / 3),
      unsorted_(ThreadCount(resources.threads)) {}

Status ExternalSort::Add(std::span<const RowChunk> chunks) {
  // Chunks that share a head are cheap only in order, so one thread takes them all.
  std::vector<size_t> starts;
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (i == 0 || chunks[i].head == nullptr || chunks[i].head != chunks[i - 1].head)
      starts.push_back(i);
  }
  starts.push_back(chunks.size());
  return ParallelFor(std::ssize(starts) - 1, static_cast<int>(unsorted_.size()),
                     [&](int64_t task, int worker) {
                       for (size_t i = starts[task]; i < starts[task + 1]; ++i) {
                         ARROW_RETURN_NOT_OK(AddChunk(chunks[i], unsorted_[worker]));
                       }
                       return Status::OK();
                     });
}

Status ExternalSort::AddChunk(const RowChunk& chunk, Unsorted& unsorted) {
  ARROW_ASSIGN_OR_RAISE(BatchPtr rows, chunk.load());
  ARROW_ASSIGN_OR_RAISE(const auto keys, key_.Encode(*rows));
  ARROW_ASSIGN_OR_RAISE(rows, rows->AddColumn(rows->num_columns(), "", keys));
  ReleaseIfTight(resources_);
  unsorted.bytes += arrow::util::TotalBufferSize(*rows);
  unsorted.batches.push_back(std::move(rows));
  return unsorted.bytes >= run_bytes_ ? EndRun(std::exchange(unsorted, {})) : Status::OK();
}

Status ExternalSort::EndRun(Unsorted unsorted) {
  if (unsorted.batches.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const BatchPtr rows,
                        arrow::ConcatenateRecordBatches(std::exchange(unsorted.batches, {})));
  const std::vector<int32_t> order = SortedOrder(*rows);
  Run run{.rows = rows->num_rows(), .bytes = arrow::util::TotalBufferSize(*rows)};
  run.block_rows = 1 + run.rows * kBlockBytes / run.bytes;
  for (int64_t start = 0; start < run.rows; start += run.block_rows) {
    const size_t count = std::min(run.block_rows, run.rows - start);
    ARROW_ASSIGN_OR_RAISE(const BatchPtr block,
                          Copy(*rows, std::span(order).subspan(start, count)));
    ARROW_ASSIGN_OR_RAISE(const BatchPtr keys, block->SelectColumns({block->num_columns() - 1}));
    ARROW_ASSIGN_OR_RAISE(run.blocks.emplace_back(), store_.Put(*block));
    ARROW_ASSIGN_OR_RAISE(run.key_blocks.emplace_back(), store_.Put(*keys));
  }
  const std::scoped_lock lock(mutex_);
  runs_.push_back(std::move(run));
  return Status::OK();
}

Result<int64_t> ExternalSort::EndRuns() {
  ARROW_RETURN_NOT_OK(ParallelFor(
      std::ssize(unsorted_), static_cast<int>(unsorted_.size()),
      [&](int64_t i, int /*worker*/) { return EndRun(std::exchange(unsorted_[i], {})); }));
  int64_t bytes = 0;
  for (const Run& run : runs_) bytes += run.bytes;
  return bytes;
}

Result<std::vector<RowChunk>> ExternalSort::Merge(int64_t chunk_bytes) const {
  std::vector<KeyCursor> cursors(runs_.begin(), runs_.end());
  std::vector<KeyCursor*> heap;
  for (KeyCursor& cursor : cursors) {
    ARROW_RETURN_NOT_OK(cursor.Advance(0));
    heap.push_back(&cursor);
  }

  std::vector<RowChunk> chunks;
  while (!heap.empty()) {
    RowChunk& chunk = chunks.emplace_back();
    const auto take = [&](KeyCursor& cursor, int64_t rows) {
      chunk.rows += rows;
      chunk.bytes += rows * cursor.row_bytes();
      return rows != 0 ? cursor.Advance(rows) : Status::OK();
    };
    std::string greatest;
    std::ranges::make_heap(heap, std::greater<>(), &KeyCursor::last_key);
    while (!heap.empty() && (chunk.rows == 0 || chunk.bytes < chunk_bytes)) {
      std::ranges::pop_heap(heap, std::greater<>(), &KeyCursor::last_key);
      greatest = heap.back()->last_key();
      ARROW_RETURN_NOT_OK(take(*heap.back(), heap.back()->stride()));
      if (heap.back()->done()) {
        heap.pop_back();
      } else {
        std::ranges::push_heap(heap, std::greater<>(), &KeyCursor::last_key);
      }
    }
    // No other stride ends before that key, but any may start before it.
    for (KeyCursor* cursor : heap)
      ARROW_RETURN_NOT_OK(take(*cursor, cursor->CountBefore(greatest)));
    std::vector<Range> ranges;
    for (KeyCursor& cursor : cursors) {
      if (const Range range = cursor.TakePassed(); range.begin != range.end)
        ranges.push_back(range);
    }
    chunk.head =
        std::make_shared<const Piece>([ranges = std::move(ranges)] { return Load(ranges); });
    chunk.load = [head = chunk.head] { return (*head)(); };
  }
  return chunks;
}

Result<BatchPtr> ExternalSort::Load(const std::vector<Range>& ranges) {
  arrow::RecordBatchVector parts;
  for (const auto& [run, begin, end] : ranges) {
    for (int64_t row = begin; row < end; row += parts.back()->num_rows()) {
      ARROW_ASSIGN_OR_RAISE(const BatchPtr block, run->blocks[row / run->block_rows].Load());
      parts.push_back(block->Slice(row % run->block_rows, end - row));
      if (parts.back()->num_rows() * 2 >= block->num_rows()) continue;
      // A few rows must not keep their whole block in memory.
      std::vector<int32_t> all(parts.back()->num_rows());
      std::iota(all.begin(), all.end(), 0);
      ARROW_ASSIGN_OR_RAISE(parts.back(), Copy(*parts.back(), all));
    }
  }
  ARROW_ASSIGN_OR_RAISE(BatchPtr rows, arrow::ConcatenateRecordBatches(std::exchange(parts, {})));
  const std::vector<int32_t> order = SortedOrder(*rows);
  ARROW_ASSIGN_OR_RAISE(rows, rows->RemoveColumn(rows->num_columns() - 1));
  return TakeRows(*rows, order);
}

}  // namespace varlake
