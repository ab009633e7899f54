#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace varlake {

/// Several times as quick as std::count(), as sums that fit a byte are made a vector at a time.
template <typename Byte>
size_t CountByte(std::span<const Byte> bytes, Byte wanted) {
  static_assert(sizeof(Byte) == 1);
  constexpr size_t kBlock = 192;
  size_t count = 0;
  for (; bytes.size() >= kBlock; bytes = bytes.subspan(kBlock)) {
    uint8_t in_block = 0;
    for (size_t i = 0; i < kBlock; ++i) in_block += bytes[i] == wanted ? 1 : 0;
    count += in_block;
  }
  return count + std::ranges::count(bytes, wanted);
}

}  // namespace varlake
