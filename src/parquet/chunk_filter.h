#pragma once

#include <cstdint>
#include <span>

#include "varlake/parquet/column_encoder.h"
#include "varlake/util/error.h"

namespace varlake {

bool CanFilterChunk(const parquet::ColumnDescriptor& column);

/// Gives `out` the levels and values of those of the chunk's rows that have a 1 in `kept`, and
/// not a 0. No other leaf is needed for that, and nothing is put together.
Status FilterChunk(EncodedChunk chunk, std::span<const uint8_t> kept, ColumnEncoder& out);

}  // namespace varlake
