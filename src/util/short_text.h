#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "varlake/util/bytes.h"

namespace varlake {

/// Up to 16 bytes as two words, which may overlap. Keys and numbers are this short, and are hashed
/// and compared so without a call. Texts are equal if their words and their sizes are.
struct ShortText {
  static constexpr size_t kLongest = 16;

  ShortText() = default;
  [[gnu::always_inline]] explicit ShortText(std::string_view text) {
    const char* bytes = text.begin();
    const size_t size = text.size();
    if (size >= 8) {
      head = Load<uint64_t>(bytes);
      tail = Load<uint64_t>(bytes + size - 8);
    } else if (size >= 4) {
      head = Load<uint32_t>(bytes);
      tail = Load<uint32_t>(bytes + size - 4);
    } else if (size != 0) {
      head = Load<uint8_t>(bytes) << 8 | Load<uint8_t>(bytes + size / 2);
      tail = Load<uint8_t>(bytes + size - 1);
    }
  }

  uint32_t Hash(size_t size) const {
    const auto fold = [](uint64_t left, uint64_t right) {
      const UInt128 product = UInt128{left} * right;
      return static_cast<uint64_t>(product ^ product >> 64);
    };
    return fold(fold(head + size, 0x9E3779B97F4A7C15) ^ tail, 0xD1B54A32D192ED03);
  }

  bool operator==(const ShortText&) const = default;

  uint64_t head = 0;
  uint64_t tail = 0;
};

}  // namespace varlake
