#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

#include "varlake/expr/cells.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake {

/// Appends one JSON object a row, each ending in a newline. Variants, which must be unshredded,
/// are nested JSON; decimals keep every digit; other scalars look as they do inside a Variant.
/// After an error `out` ends with the last whole row.
Status WriteJsonLines(ByteBuffer& out, const arrow::RecordBatch& batch);

/// The columns of a batch, for the two functions below.
Result<std::vector<Cells>> CellsOf(const arrow::RecordBatch& batch);

/// Appends one cell as JSON.
Status WriteCellJson(ByteBuffer& out, const Cells& cells, int64_t row);

/// Appends one cell as text: a string as it is, another scalar without quotes, and a Variant or
/// nested value as JSON.
Status WriteCellText(ByteBuffer& out, const Cells& cells, int64_t row);

}  // namespace varlake
