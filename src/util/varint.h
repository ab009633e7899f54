#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "varlake/util/byte_buffer.h"

// Unsigned LEB128: seven bits a byte, lowest first, with the top bit set in all but the last.

namespace varlake {

template <typename PutByte>
void PutVarint(uint64_t value, PutByte put) {
  for (; value >= 0x80; value >>= 7) put(static_cast<uint8_t>(value | 0x80));
  put(static_cast<uint8_t>(value));
}

inline void AppendVarint(uint64_t value, ByteBuffer& out) {
  PutVarint(value, [&](uint8_t byte) { out.AppendByte(byte); });
}

inline void AppendVarint(uint64_t value, std::string& out) {
  PutVarint(value, [&](uint8_t byte) { out.push_back(static_cast<char>(byte)); });
}

/// Moves `bytes` past it. False if it is cut short or exceeds 64 bits.
inline bool TakeVarint(std::string_view& bytes, uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return shift < 63 || byte <= 1;
  }
  return false;
}

/// The same for a size or a count. Nothing if it exceeds 56 bits, so that sums do not overflow.
inline std::optional<int64_t> TakeVarintCount(std::string_view& bytes) {
  uint64_t value = 0;
  if (!TakeVarint(bytes, value) || value >> 56 != 0) return std::nullopt;
  return static_cast<int64_t>(value);
}

}  // namespace varlake
