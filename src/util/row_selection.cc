#include "varlake/util/row_selection.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>

#include <algorithm>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/bytes.h"
#include "varlake/util/take_bytes.h"

namespace varlake {
namespace {

// Arrow's Take checks each index, and takes several times as long on the commonest types.

/// An array like `column` of the given rows, with their validity in front of `buffers`.
std::shared_ptr<arrow::Array> WithValidity(const arrow::ArrayData& column,
                                           std::span<const int32_t> rows,
                                           arrow::BufferVector buffers) {
  buffers.insert(buffers.begin(), nullptr);
  if (column.GetNullCount() != 0) {
    const uint8_t* valid = column.buffers[0]->data();
    const auto offset = static_cast<uint64_t>(column.offset);
    ByteBuffer bits;
    for (size_t first = 0; first < rows.size(); first += 64) {
      uint64_t word = 0;
      for (size_t i = std::min(rows.size(), first + 64); i-- > first;) {
        word = word << 1 | uint64_t{arrow::bit_util::GetBit(valid, offset + rows[i])};
      }
      bits.AppendValue(word);
    }
    buffers[0] = bits.Finish();
  }
  auto taken = arrow::ArrayData::Make(column.type, std::ssize(rows), std::move(buffers));
  taken->dictionary = column.dictionary;
  return arrow::MakeArray(taken);
}

template <typename T>
std::shared_ptr<arrow::Array> CopyFixed(const arrow::ArrayData& column,
                                        std::span<const int32_t> rows) {
  const char* values = column.GetValues<char>(1, column.offset * sizeof(T));
  ByteBuffer taken;
  std::ranges::transform(rows, reinterpret_cast<T*>(taken.Extend(rows.size() * sizeof(T))),
                         [values](int32_t row) { return Load<T>(values + row * sizeof(T)); });
  return WithValidity(column, rows, {taken.Finish()});
}

Result<std::shared_ptr<arrow::Array>> CopyBytes(const arrow::ArrayData& column,
                                                std::span<const int32_t> rows) {
  ByteBuffer offsets;
  ByteBuffer bytes;
  auto* ends = reinterpret_cast<int32_t*>(offsets.Extend((rows.size() + 1) * sizeof(int32_t)));
  *ends++ = 0;
  ARROW_RETURN_NOT_OK(AppendTakenBytes(column, rows, ends, bytes));
  return WithValidity(column, rows, {offsets.Finish(), bytes.Finish()});
}

}  // namespace

RowSelection RowSelection::Narrow(std::vector<int32_t> rows) const {
  if (std::ssize(rows) == size()) return *this;
  return {batch_length_, first_row_, std::make_shared<const std::vector<int32_t>>(std::move(rows))};
}

Result<std::shared_ptr<arrow::Array>> RowSelection::Take(
    const std::shared_ptr<arrow::Array>& column) const {
  if (is_all()) return column;
  if (size() == 0) return column->Slice(0, 0);
  if (rows_->back() - rows_->front() < size()) return column->Slice(rows_->front(), size());
  return CopyRows(*column, *rows_);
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
  if (arrow::is_binary_like(column.type_id())) return CopyBytes(*column.data(), rows);
  if (column.type_id() != arrow::Type::EXTENSION) {
    if (column.type()->bit_width() == 32) return CopyFixed<uint32_t>(*column.data(), rows);
    if (column.type()->bit_width() == 64) return CopyFixed<uint64_t>(*column.data(), rows);
  }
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
