#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "varlake/storage/batch_store.h"
#include "varlake/table/files/row_plan.h"

namespace varlake {

/// Some rows in buffers of their own, with only the dictionary entries that they use.
Result<std::shared_ptr<arrow::RecordBatch>> CompactCopy(const arrow::RecordBatch& batch,
                                                        std::span<const int32_t> rows);

/// The rows of each task of a plan, in input order. Each has its row group's number as an extra,
/// last column.
///
/// Where the input is spread over many tasks and does not fit in memory, it is sorted by task on
/// disk first, so that no chunk is read once per task.
class TaskInput {
 public:
  /// The arguments must outlive the result.
  static Result<std::unique_ptr<TaskInput>> Make(std::span<const RowChunk> chunks,
                                                 const RowPlan& plan,
                                                 std::span<const int32_t> row_group_of_row,
                                                 int threads);

  const std::vector<Piece>& operator[](size_t task) const { return pieces_[task]; }

  /// For each of the task's pieces, what to load for a sample of it.
  const std::vector<const Piece*>& samples(size_t task) const { return samples_[task]; }

 private:
  std::vector<std::vector<Piece>> pieces_;
  std::vector<std::vector<const Piece*>> samples_;
  BatchStore sorted_{0};
};

}  // namespace varlake
