#pragma once

#include <cstdint>

#include "varlake/expr/cells.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"
#include "varlake/variant/builder.h"

// Plain values as Variants, so that one set of rules casts and formats both.

namespace varlake {

/// Appends a cell that is neither NULL nor nested.
Status EncodeScalar(ByteBuffer& out, const Cells& cells, int64_t row);

/// Appends any cell. NULL becomes Variant null; a struct or map becomes an object.
Status EncodeCell(VariantBuilder& builder, const Cells& cells, int64_t row, int depth = 0);

}  // namespace varlake
