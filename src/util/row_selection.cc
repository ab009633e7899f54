#include "varlake/util/row_selection.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include <algorithm>

namespace varlake {

RowSelection RowSelection::Narrow(std::vector<int32_t> rows) const {
  if (std::ssize(rows) == size()) return *this;
  return {batch_length_, first_row_, std::make_shared<const std::vector<int32_t>>(std::move(rows))};
}

Result<std::shared_ptr<arrow::Array>> RowSelection::Take(
    const std::shared_ptr<arrow::Array>& column) const {
  if (is_all()) return column;
  return TakeRows(column, *rows_);
}

Result<std::shared_ptr<arrow::Array>> TakeRows(const std::shared_ptr<arrow::Array>& column,
                                               std::span<const int32_t> rows) {
  const auto has_gap = [](int32_t row, int32_t next) { return next != row + 1; };
  if (std::ranges::adjacent_find(rows, has_gap) == rows.end()) {
    return column->Slice(rows.empty() ? 0 : rows.front(), std::ssize(rows));
  }
  return CopyRows(*column, rows);
}

Result<std::shared_ptr<arrow::Array>> CopyRows(const arrow::Array& column,
                                               std::span<const int32_t> rows) {
  const arrow::Int32Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  return arrow::compute::Take(column, indices);
}

Result<std::shared_ptr<arrow::RecordBatch>> TakeRows(const arrow::RecordBatch& batch,
                                                     std::span<const int32_t> rows) {
  arrow::ArrayVector columns;
  for (const auto& column : batch.columns()) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), TakeRows(column, rows));
  }
  return arrow::RecordBatch::Make(batch.schema(), std::ssize(rows), std::move(columns));
}

}  // namespace varlake
