#include "varlake/parquet/leaf_values.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>
#include <parquet/schema.h>

#include <algorithm>

#include "varlake/util/bytes.h"

namespace varlake {
namespace {

template <typename Stored, typename Physical>
void GatherAs(const char* values, std::span<const int32_t> slots, ByteBuffer& out) {
  char* next = out.Extend(slots.size() * sizeof(Physical));
  for (const int32_t slot : slots) {
    Store(next, static_cast<Physical>(Load<Stored>(values + slot * sizeof(Stored))));
    next += sizeof(Physical);
  }
}

void GatherDecimals(const char* values, int64_t stored_width, std::span<const int32_t> slots,
                    const parquet::ColumnDescriptor& column, ByteBuffer& out) {
  if (column.physical_type() == parquet::Type::INT32) {
    GatherAs<Int128, int32_t>(values, slots, out);
  } else if (column.physical_type() == parquet::Type::INT64) {
    GatherAs<Int128, int64_t>(values, slots, out);
  } else {
    const size_t width = column.type_length();
    char* next = out.Extend(slots.size() * width);
    for (const int32_t slot : slots) {
      const char* little_endian = values + slot * stored_width;
      next = std::reverse_copy(little_endian, little_endian + width, next);
    }
  }
}

}  // namespace

void GatherNumbers(const arrow::DataType& type, const char* values, std::span<const int32_t> slots,
                   const parquet::ColumnDescriptor& column, ByteBuffer& out) {
  const bool is_unsigned = arrow::is_unsigned_integer(type.id());
  switch (type.byte_width()) {
    case 1:
      (is_unsigned ? GatherAs<uint8_t, int32_t> : GatherAs<int8_t, int32_t>)(values, slots, out);
      break;
    case 2:
      (is_unsigned ? GatherAs<uint16_t, int32_t> : GatherAs<int16_t, int32_t>)(values, slots, out);
      break;
    case 4:
      GatherAs<uint32_t, uint32_t>(values, slots, out);
      break;
    case 8:
      GatherAs<uint64_t, uint64_t>(values, slots, out);
      break;
    default:
      GatherDecimals(values, type.byte_width(), slots, column, out);
  }
}

void GatherFixedWidth(const arrow::ArrayData& array, std::span<const int32_t> slots,
                      const parquet::ColumnDescriptor& column, ByteBuffer& out) {
  const arrow::DataType& type = *array.type;
  if (type.id() != arrow::Type::BOOL) {
    GatherNumbers(type, array.GetValues<char>(1, array.offset * type.byte_width()), slots, column,
                  out);
    return;
  }
  for (const int32_t slot : slots) {
    out.AppendByte(arrow::bit_util::GetBit(array.buffers[1]->data(), array.offset + slot) ? 1 : 0);
  }
}

}  // namespace varlake
