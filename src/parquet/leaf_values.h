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

}  // namespace varlake
