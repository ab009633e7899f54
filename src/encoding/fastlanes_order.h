#pragma once

#include <array>
#include <cstddef>

// FastLanes deals a block of 1,024 values of T to lanes, each with as many fields as T has bits.

namespace varlake {

template <typename T>
inline constexpr int kBitsOf = 8 * sizeof(T);

inline constexpr int kLaneRowBytes = 128;

template <typename T>
inline constexpr int kLanesOf = kLaneRowBytes / sizeof(T);

/// One word of every lane.
template <typename T>
using LaneRow [[gnu::vector_size(kLaneRowBytes)]] = T;

/// Its own inverse.
inline constexpr std::array<size_t, 8> kFastLanesOrder = {0, 4, 2, 6, 1, 5, 3, 7};

/// Where in the block the first lane's `field` lies. Those of the other lanes follow it.
constexpr size_t PositionOfField(size_t field) {
  return 16 * kFastLanesOrder[field / 8] + 128 * (field % 8);
}
constexpr size_t FieldOfPosition(size_t position) {
  return 8 * kFastLanesOrder[position % 128 / 16] + position / 128;
}

/// The row of a 1,024-value block that FastLanes' transposed order puts at `position`.
constexpr size_t RowOfTransposed(size_t position) {
  return 64 * (position % 16) + FieldOfPosition(position);
}

}  // namespace varlake
