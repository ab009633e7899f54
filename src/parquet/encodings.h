#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "varlake/util/byte_buffer.h"

// Parquet's encodings, each for a whole page at once. Shredding makes many columns that are mostly
// levels, and Arrow's encoders take those one at a time.

namespace varlake {

/// Byte strings that lie end to end.
struct StringList {
  std::string_view bytes;
  std::span<const uint32_t> lengths;
};

/// The RLE and bit-packing hybrid, without a length in front.
void EncodeHybrid(std::span<const uint8_t> values, int bit_width, ByteBuffer& out);
void EncodeHybrid(std::span<const uint32_t> values, int bit_width, ByteBuffer& out);

/// PLAIN booleans, from bytes that are 0 or 1.
void EncodeBooleans(std::span<const uint8_t> values, ByteBuffer& out);

/// DELTA_BINARY_PACKED. Signed integers are passed as their bits.
void EncodeDeltas(std::span<const uint32_t> values, ByteBuffer& out);
void EncodeDeltas(std::span<const uint64_t> values, ByteBuffer& out);

/// DELTA_LENGTH_BYTE_ARRAY.
void EncodeWithLengths(StringList strings, ByteBuffer& out);

/// DELTA_BYTE_ARRAY.
void EncodeWithPrefixes(StringList strings, ByteBuffer& out);

/// DELTA_BYTE_ARRAY, for strings whose first `common` bytes are all the same. Sharing no more than
/// those needs no comparing, and keeps equal lengths equal.
void EncodeWithCommonPrefix(StringList strings, size_t common, ByteBuffer& out);

/// Whether the first strings mostly repeat their predecessor's start, as keys and times do.
bool SharePrefixes(StringList strings);

}  // namespace varlake
