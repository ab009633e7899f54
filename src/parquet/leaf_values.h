#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "varlake/util/byte_buffer.h"

namespace parquet {
class ColumnDescriptor;
}

namespace varlake {

/// Appends the numbers at `slots` as their column's physical type has them. `values` are as Arrow
/// stores `type`, which has a fixed width and is not boolean.
void GatherNumbers(const arrow::DataType& type, const char* values, std::span<const int32_t> slots,
                   const parquet::ColumnDescriptor& column, ByteBuffer& out);

/// The same for an array, which may also be of booleans. Those become a byte each.
void GatherFixedWidth(const arrow::ArrayData& array, std::span<const int32_t> slots,
                      const parquet::ColumnDescriptor& column, ByteBuffer& out);

}  // namespace varlake
