#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "varlake/util/byte_buffer.h"

namespace varlake {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

struct Utf8Sequence {
  size_t size;  ///< If it is not valid, the bytes that Java replaces by one U+FFFD.
  bool valid;
};

/// The character that starts `text`, whose first byte is not ASCII.
inline Utf8Sequence ScanUtf8Sequence(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < 2) return {1, false};
  const auto second = static_cast<uint8_t>(text[1]);
  const int lowest = lead == 0xE0 ? 0xA0 : (lead == 0xF0 ? 0x90 : 0x80);
  if (second < lowest || second > (lead == 0xF4 ? 0x8F : 0xBF)) return {1, false};
  const size_t size = 2 + size_t{lead >= 0xE0} + size_t{lead >= 0xF0};
  for (size_t i = 2; i < size; ++i) {
    if (i == text.size() || (text[i] & 0xC0) != 0x80) return {i, false};
  }
  const bool is_surrogate = lead == 0xED && second >= 0xA0;
  return {size, !is_surrogate};
}

bool IsValidUtf8(std::string_view text);

/// Appends text with U+FFFD for whatever is not UTF-8. Tells whether it was all valid.
bool AppendAsUtf8(ByteBuffer& out, std::string_view text);

}  // namespace varlake
