#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace varlake {

static_assert(std::endian::native == std::endian::little, "only little-endian CPUs are supported");

using Int128 = __int128_t;
using UInt128 = __uint128_t;

/// Reads a little-endian value at any alignment. The caller has checked the bounds.
template <typename T>
T Load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <typename T>
void Store(void* bytes, T value) {
  std::memcpy(bytes, &value, sizeof(T));
}

/// The bytes of a value in memory. The value must outlive the view.
template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

}  // namespace varlake
