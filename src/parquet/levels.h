#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

// From definition and repetition levels, a byte each, to Arrow's bitmaps and slots.

namespace varlake {

/// Levels are compared eight to a word, which needs their top bits.
inline constexpr int kDeepestLevel = 127;

/// The top bit of each byte says whether that byte of `levels` is at least `least`.
constexpr uint64_t LevelsAtLeast(uint64_t levels, uint8_t least) {
  constexpr uint64_t kBytes = 0x0101010101010101;
  return (levels + kBytes * (0x80 - least)) & kBytes << 7;
}

/// Those eight bits as one byte.
constexpr uint8_t TopBits(uint64_t tops) { return tops * 0x0002040810204081 >> 56; }

uint8_t LargestLevel(std::span<const uint8_t> levels);

/// Which slots of an array are not NULL.
struct SlotValidity {
  /// A slot for each level, valid from `least` up.
  static SlotValidity Of(std::span<const uint8_t> levels, uint8_t least);

  /// Null if all are valid.
  std::shared_ptr<arrow::Buffer> bitmap;
  int64_t length = 0;
  int64_t null_count = 0;
};

/// Puts values that a ValueDecoder gave into the valid slots, of which there are as many.
std::shared_ptr<arrow::ArrayData> SpreadValues(std::shared_ptr<arrow::ArrayData> values,
                                               const SlotValidity& slots);

}  // namespace varlake
