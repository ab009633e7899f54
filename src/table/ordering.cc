#include "varlake/table/ordering.h"

#include <arrow/array.h>
#include <arrow/type.h>

#include <array>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "varlake/util/binary_column.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

class ColumnOrder {
 public:
  static Result<ColumnOrder> Make(const std::shared_ptr<arrow::Array>& column) {
    ColumnOrder order;
    order.column_ = column.get();
    const arrow::Type::type id = column->type_id();
    if (BinaryColumn::Supports(*column->type())) {
      ARROW_ASSIGN_OR_RAISE(order.bytes_, BinaryColumn::Make(column));
    } else if (!arrow::is_decimal(id) &&
               (!arrow::is_primitive(id) || arrow::is_unsigned_integer(id))) {
      return Status::NotImplemented("rows cannot be ordered by a value of type ", *column->type());
    } else if (id != arrow::Type::BOOL) {
      order.width_ = column->type()->byte_width();
      order.is_float_ = arrow::is_floating(id);
    }
    return order;
  }

  void Append(int64_t row, ByteBuffer& out) const {
    const bool is_null = column_->IsNull(row);
    out.AppendByte(is_null ? 0 : 1);
    if (is_null) return;
    if (width_ != 0) {
      AppendNumber(row, out);
    } else if (bytes_) {
      AppendBytes((*bytes_)[row], out);
    } else {
      out.AppendByte(static_cast<const arrow::BooleanArray*>(column_)->Value(row) ? 1 : 0);
    }
  }

 private:
  /// Big-endian with the sign flipped. Negative floats count the other way.
  void AppendNumber(int64_t row, ByteBuffer& out) const {
    const uint8_t* value = column_->data()->buffers[1]->data() + (column_->offset() + row) * width_;
    const uint8_t flip = is_float_ && value[width_ - 1] >= 0x80 ? 0xFF : 0;
    auto* bytes = reinterpret_cast<uint8_t*>(out.Extend(width_));
    for (int i = 0; i < width_; ++i) bytes[i] = value[width_ - 1 - i] ^ flip;
    if (flip == 0) bytes[0] ^= 0x80;
  }

  /// Ends with two zeros, which a zero inside is escaped to sort after.
  static void AppendBytes(std::string_view bytes, ByteBuffer& out) {
    for (size_t zero = bytes.find('\0'); zero != std::string_view::npos; zero = bytes.find('\0')) {
      out.Append(bytes.substr(0, zero + 1));
      out.AppendByte(0xFF);
      bytes.remove_prefix(zero + 1);
    }
    out.Append(bytes);
    out.AppendZeros(2);
  }

  const arrow::Array* column_ = nullptr;
  std::optional<BinaryColumn> bytes_;
  int width_ = 0;
  bool is_float_ = false;
};

/// The usual ordering, in one loop. Its bytes are those that ColumnOrder gives.
Result<std::shared_ptr<arrow::Array>> EncodeInt64s(const arrow::ArrayData& column) {
  constexpr int32_t kWidth = 1 + sizeof(uint64_t);
  if (column.length > std::numeric_limits<int32_t>::max() / kWidth) {
    return Status::CapacityError("too many rows in one batch");
  }
  ByteBuffer offsets;
  ByteBuffer bytes;
  auto* starts = reinterpret_cast<int32_t*>(offsets.Extend((column.length + 1) * sizeof(int32_t)));
  for (int32_t row = 0; row <= column.length; ++row) starts[row] = row * kWidth;
  char* out = bytes.Extend(column.length * kWidth);
  for (const uint64_t value : std::span(column.GetValues<uint64_t>(1), column.length)) {
    *out = 1;
    Store(out + 1, __builtin_bswap64(value) ^ 0x80);
    out += kWidth;
  }
  return std::make_shared<arrow::BinaryArray>(column.length, offsets.Finish(), bytes.Finish());
}

bool IsWholeInt64s(const arrow::Array& column, int64_t rows) {
  return (column.type_id() == arrow::Type::INT64 || column.type_id() == arrow::Type::TIMESTAMP) &&
         column.length() == rows && column.null_count() == 0;
}

}  // namespace

Result<std::shared_ptr<arrow::BinaryArray>> EncodeOrdering(const arrow::ArrayVector& columns,
                                                           int64_t rows) {
  if (columns.size() == 1 && IsWholeInt64s(*columns[0], rows)) {
    ARROW_ASSIGN_OR_RAISE(const auto array, EncodeInt64s(*columns[0]->data()));
    return std::static_pointer_cast<arrow::BinaryArray>(array);
  }
  std::vector<ColumnOrder> orders;
  for (const auto& column : columns) {
    ARROW_ASSIGN_OR_RAISE(orders.emplace_back(), ColumnOrder::Make(column));
  }
  BinaryColumnBuilder encoded;
  for (int64_t row = 0; row < rows; ++row) {
    for (const ColumnOrder& order : orders) order.Append(row, encoded.bytes());
    encoded.EndRow();
  }
  ARROW_ASSIGN_OR_RAISE(const auto array, encoded.Finish(arrow::binary()));
  return std::static_pointer_cast<arrow::BinaryArray>(array);
}

}  // namespace varlake
