#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "varlake/storage/batch_store.h"
#include "varlake/table.h"
#include "varlake/table/files/row_chunk.h"
#include "varlake/table/upkeep/sort_key.h"

namespace varlake {

/// Sorts more rows than fit in memory. Rows that tie come in any order.
///
/// Threads sort runs and store them in small blocks, mostly on disk. Only the keys are then merged,
/// to learn where each chunk of the result begins in each run. So chunks can be loaded on any
/// thread and in any order, with memory for one chunk, however many runs there are.
class ExternalSort {
 public:
  /// `key` must outlive the sort.
  ExternalSort(const SortKey& key, const Resources& resources);

  /// All chunks have one schema.
  Status Add(std::span<const RowChunk> chunks);

  /// Ends the adding. Gives the bytes of all rows.
  Result<int64_t> EndRuns();

  /// The sorted rows, in chunks of about `chunk_bytes` that the sort must outlive.
  Result<std::vector<RowChunk>> Merge(int64_t chunk_bytes) const;

 private:
  /// Rows with their key as a last column.
  struct Unsorted {
    arrow::RecordBatchVector batches;
    int64_t bytes = 0;
  };
  /// Every block but the last has `block_rows` rows.
  struct Run {
    int64_t rows = 0;
    int64_t bytes = 0;
    int64_t block_rows = 0;
    std::vector<SpillableBatch> blocks;
    std::vector<SpillableBatch> key_blocks;
  };
  struct Range {
    const Run* run;
    int64_t begin;
    int64_t end;
  };
  class KeyCursor;

  Status AddChunk(const RowChunk& chunk, Unsorted& unsorted);
  Status EndRun(Unsorted unsorted);
  static Result<std::shared_ptr<arrow::RecordBatch>> Load(const std::vector<Range>& ranges);

  const SortKey& key_;
  const Resources resources_;
  const int64_t run_bytes_;
  BatchStore store_;
  /// By thread.
  std::vector<Unsorted> unsorted_;
  std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace varlake
