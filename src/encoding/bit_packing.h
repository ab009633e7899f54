#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// FastLanes bit-packing, for T of uint8_t, uint16_t, uint32_t and uint64_t. `bit_width` is at most
// that of T. No pointer needs alignment beyond that of its type.

namespace varlake {

inline constexpr int64_t kFastLanesBlock = 1024;

/// The bytes that `count` values take, in whole blocks.
constexpr int64_t PackedSize(int64_t count, int bit_width) {
  return (count + kFastLanesBlock - 1) / kFastLanesBlock * 128 * bit_width;
}

/// Writes PackedSize() bytes: the low `bit_width` bits of each `value - reference`, then zeros.
template <typename T>
void PackBits(std::span<const T> values, int bit_width, T reference, uint8_t* packed);

/// The values from position `first` on, each plus `reference`. Reads the whole of their blocks.
template <typename T>
void UnpackBits(const uint8_t* packed, int bit_width, T reference, int64_t first, std::span<T> out);

/// The values at some ascending positions, each plus `reference`.
template <typename T>
void UnpackBitsAt(const uint8_t* packed, int bit_width, T reference, int64_t first,
                  std::span<const int64_t> positions, T* out);

}  // namespace varlake
