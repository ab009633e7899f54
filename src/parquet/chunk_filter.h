#pragma once

#include <cstdint>
#include <span>

#include "varlake/parquet/column_encoder.h"
#include "varlake/util/error.h"

namespace varlake {

/// Gives `out` the levels and values of those of the chunk's rows that have a 1 in `kept`, and
/// not a 0. It is a leaf of a top-level Variant. No other leaf is needed for that, and nothing is
/// put together.
Status FilterChunk(EncodedChunk chunk, std::span<const uint8_t> kept, ColumnEncoder& out);

}  // namespace varlake
