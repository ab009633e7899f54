#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"

namespace varlake::vortex {

/// A table of up to 255 symbols of up to 8 bytes, and the coding of text with it.
///
/// The Rust reader tests for equality by coding the other side and comparing codes, so text must be
/// coded just as it would: always the longest symbol, at most one long symbol for a slot of its
/// hash table, and no longer symbol that ends in the zeros with which it pads.
class FsstEncoder {
 public:
  struct Symbol {
    uint64_t bytes;
    uint8_t size;
  };

  /// Trains on `sample`. Here and below, 8 bytes must be readable after any text.
  explicit FsstEncoder(std::span<const std::string_view> sample);

  /// By code: sizes 2 to 8 in rising order, then the single bytes.
  const std::vector<Symbol>& symbols() const { return symbols_; }

  void Encode(std::string_view text, ByteBuffer& codes) const;

 private:
  static constexpr size_t kSlots = 2048;
  static constexpr uint8_t kEscape = 255;

  struct Match {
    uint8_t code = kEscape;
    uint8_t size = 1;
  };
  struct Slot {
    /// As they are here, they match no word.
    uint64_t bytes = 1;
    uint64_t mask = 0;
    Match match;
  };

  static size_t SlotOf(uint64_t word);
  Match Longest(const char* text, size_t size) const;
  void Improve(std::span<const std::string_view> sample, bool may_join);
  void Index();

  std::vector<Symbol> symbols_;
  /// By the next two bytes.
  std::vector<Match> short_;
  std::vector<Slot> long_;
};

}  // namespace varlake::vortex
