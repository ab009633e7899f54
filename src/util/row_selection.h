#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "varlake/util/error.h"

namespace varlake {

/// The rows of a batch that are still of interest, ascending. Kernels look at no other row, and
/// give one result per selected row. Cheap to copy.
class RowSelection {
 public:
  /// Every row of a batch. `first_row` is the batch's place in its file, for error messages.
  static RowSelection All(int64_t length, int64_t first_row = 0) {
    return {length, first_row, nullptr};
  }

  /// Some rows of the same batch, which are among the selected ones.
  RowSelection Narrow(std::vector<int32_t> rows) const;

  int64_t size() const { return rows_ ? static_cast<int64_t>(rows_->size()) : batch_length_; }
  bool is_all() const { return rows_ == nullptr; }
  int64_t operator[](int64_t i) const { return rows_ ? (*rows_)[i] : i; }
  int64_t first_row() const { return first_row_; }

  /// The selected rows of a column of the batch.
  Result<std::shared_ptr<arrow::Array>> Take(const std::shared_ptr<arrow::Array>& column) const;

 private:
  RowSelection(int64_t batch_length, int64_t first_row,
               std::shared_ptr<const std::vector<int32_t>> rows)
      : batch_length_(batch_length), first_row_(first_row), rows_(std::move(rows)) {}

  int64_t batch_length_;
  int64_t first_row_;
  std::shared_ptr<const std::vector<int32_t>> rows_;
};

/// The given rows in the given order. A run of neighbours is sliced, not copied.
Result<std::shared_ptr<arrow::Array>> TakeRows(const std::shared_ptr<arrow::Array>& column,
                                               std::span<const int32_t> rows);
Result<std::shared_ptr<arrow::RecordBatch>> TakeRows(const arrow::RecordBatch& batch,
                                                     std::span<const int32_t> rows);

/// TakeRows(), but always into buffers of their own.
Result<std::shared_ptr<arrow::Array>> CopyRows(const arrow::Array& column,
                                               std::span<const int32_t> rows);

}  // namespace varlake
