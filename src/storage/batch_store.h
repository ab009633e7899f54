#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "varlake/storage/spill_file.h"
#include "varlake/util/error.h"

namespace varlake {

/// A batch in a BatchStore, which must outlive it.
class SpillableBatch {
 public:
  Result<std::shared_ptr<arrow::RecordBatch>> Load() const;

  bool in_memory() const { return file_ == nullptr; }
  int64_t bytes() const { return bytes_; }

 private:
  friend class BatchStore;

  /// For a spilled batch, its arrays with stand-ins for their buffers.
  std::shared_ptr<arrow::Schema> schema_;
  int64_t rows_ = 0;
  arrow::ArrayDataVector columns_;
  SpillFile* file_ = nullptr;
  /// Smaller than `bytes_` if it is compressed.
  SpillFile::Extent extent_;
  int64_t bytes_ = 0;
};

/// Holds batches in memory up to a budget, and the rest on disk. Thread-safe.
class BatchStore {
 public:
  /// About what the system holds in its cache before it makes a writer wait for the disk.
  static int64_t CachedBytes();

  /// What spills beyond `plain_budget` is compressed.
  explicit BatchStore(int64_t memory_budget, int64_t plain_budget = CachedBytes())
      : memory_left_(memory_budget), plain_budget_(plain_budget) {}

  /// Stores whole buffers, so a slice costs as much as its parent.
  Result<SpillableBatch> Put(const arrow::RecordBatch& batch);

 private:
  /// Below zero by what has spilled.
  std::atomic<int64_t> memory_left_;
  int64_t plain_budget_;
  /// Writes to one file wait for each other in the kernel, so they take these in turn.
  std::array<SpillFile, 4> files_;
  std::atomic<size_t> spilled_ = 0;
};

}  // namespace varlake
