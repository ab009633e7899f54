#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace varlake {

/// Whether a byte of UTF-8 is not the first of its character.
constexpr bool ContinuesCharacter(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

/// ASCII letters only.
inline std::string Lowered(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lowered;
}

}  // namespace varlake
