#include "varlake/encoding/bit_packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "varlake/encoding/fastlanes_order.h"
#include "varlake/encoding/simd.h"
#include "varlake/util/bytes.h"

// All lanes of a block shift by the same amounts, so a row of them is one wide vector. The width
// can therefore be a variable, at no cost that shows beside the stores.

namespace varlake {
namespace {

template <typename T>
T LowBits(int bit_width) {
  return bit_width == kBitsOf<T> ? static_cast<T>(~T{0}) : static_cast<T>((T{1} << bit_width) - 1);
}

template <typename T>
[[gnu::always_inline]] inline void UnpackBlock(const uint8_t* packed, int bit_width, T reference,
                                               T* out) {
  const T mask = LowBits<T>(bit_width);
  // In the order of the output, which unlike the input is rarely in the cache.
  for (int position = 0; position < kFastLanesBlock; position += kLanesOf<T>) {
    const auto field = static_cast<int>(FieldOfPosition(position));
    const uint8_t* words = packed + field * bit_width / kBitsOf<T> * kLaneRowBytes;
    const int shift = field * bit_width % kBitsOf<T>;
    LaneRow<T> row;
    std::memcpy(&row, words, kLaneRowBytes);
    row >>= static_cast<T>(shift);
    if (shift + bit_width > kBitsOf<T>) {
      LaneRow<T> next;
      std::memcpy(&next, words + kLaneRowBytes, kLaneRowBytes);
      row |= next << static_cast<T>(kBitsOf<T> - shift);
    }
    row = (row & mask) + reference;
    std::memcpy(out + position, &row, kLaneRowBytes);
  }
}

template <typename T>
[[gnu::always_inline]] inline void PackBlock(const T* values, int bit_width, T reference,
                                             uint8_t* packed) {
  const T mask = LowBits<T>(bit_width);
  LaneRow<T> words = {};
  for (int field = 0; field < kBitsOf<T>; ++field) {
    const int shift = field * bit_width % kBitsOf<T>;
    LaneRow<T> row;
    std::memcpy(&row, values + PositionOfField(field), kLaneRowBytes);
    row = (row - reference) & mask;
    words |= row << static_cast<T>(shift);
    if (shift + bit_width < kBitsOf<T>) continue;
    std::memcpy(packed, &words, kLaneRowBytes);
    packed += kLaneRowBytes;
    // In two steps, since a shift by the whole width is undefined.
    words = (row >> T{1}) >> static_cast<T>(kBitsOf<T> - 1 - shift);
  }
}

template <typename T>
T UnpackOne(const uint8_t* block, int bit_width, size_t position) {
  const size_t lane = position % kLanesOf<T>;
  const size_t bit = FieldOfPosition(position - lane) * bit_width;
  const uint8_t* word = block + bit / kBitsOf<T> * kLaneRowBytes + lane * sizeof(T);
  const int shift = bit % kBitsOf<T>;
  T value = Load<T>(word) >> shift;
  if (shift + bit_width > kBitsOf<T>) {
    value |= Load<T>(word + kLaneRowBytes) << (kBitsOf<T> - shift);
  }
  return value & LowBits<T>(bit_width);
}

}  // namespace

template <typename T>
void PackBits(std::span<const T> values, int bit_width, T reference, uint8_t* packed) {
  if (bit_width == 0) return;
  std::array<T, kFastLanesBlock> padded;
  for (int64_t start = 0; start < std::ssize(values); start += kFastLanesBlock) {
    const T* block = &values[start];
    if (std::ssize(values) - start < kFastLanesBlock) {
      padded.fill(reference);
      std::ranges::copy(values.subspan(start), padded.begin());
      block = padded.data();
    }
    Vectorized([=] { PackBlock(block, bit_width, reference, packed); });
    packed += bit_width * kLaneRowBytes;
  }
}

template <typename T>
void UnpackBits(const uint8_t* packed, int bit_width, T reference, int64_t first,
                std::span<T> out) {
  if (bit_width == 0) {
    std::ranges::fill(out, reference);
    return;
  }
  alignas(64) std::array<T, kFastLanesBlock> partial;
  packed += first / kFastLanesBlock * bit_width * kLaneRowBytes;
  for (int64_t skip = first % kFastLanesBlock; !out.empty(); skip = 0) {
    const int64_t whole = skip == 0 ? std::ssize(out) / kFastLanesBlock : 0;
    const int64_t blocks = std::max<int64_t>(whole, 1);
    Vectorized([=, values = whole != 0 ? out.data() : partial.data()] {
      for (int64_t i = 0; i < blocks; ++i) {
        // A block is read out of order, which the processor cannot foresee.
        const uint8_t* ahead = packed + std::min(i + 2, blocks - 1) * bit_width * kLaneRowBytes;
        for (int line = 0; line < 2 * bit_width; ++line) __builtin_prefetch(ahead + 64 * line);
        UnpackBlock(packed + i * bit_width * kLaneRowBytes, bit_width, reference,
                    values + i * kFastLanesBlock);
      }
    });
    const int64_t count = std::min(blocks * kFastLanesBlock - skip, std::ssize(out));
    if (whole == 0) std::copy_n(partial.begin() + skip, count, out.begin());
    out = out.subspan(count);
    packed += blocks * bit_width * kLaneRowBytes;
  }
}

template <typename T>
void UnpackBitsAt(const uint8_t* packed, int bit_width, T reference, int64_t first,
                  std::span<const int64_t> positions, T* out) {
  if (bit_width == 0) {
    std::fill_n(out, positions.size(), reference);
    return;
  }
  // A whole block costs about as much as this many single values.
  constexpr int64_t kWorthABlock = 8 * sizeof(T) + 8;
  alignas(64) std::array<T, kFastLanesBlock> block;
  for (auto next = positions.begin(); next != positions.end();) {
    const int64_t number = (first + *next) / kFastLanesBlock;
    const uint8_t* words = packed + number * bit_width * kLaneRowBytes;
    const int64_t start = number * kFastLanesBlock - first;
    const int64_t end = start + kFastLanesBlock;
    if (positions.end() - next > kWorthABlock && next[kWorthABlock] < end) {
      Vectorized([=, all = block.data()] { UnpackBlock(words, bit_width, reference, all); });
      for (; next != positions.end() && *next < end; ++next) *out++ = block[*next - start];
    } else {
      for (; next != positions.end() && *next < end; ++next) {
        *out++ = UnpackOne<T>(words, bit_width, *next - start) + reference;
      }
    }
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define VARLAKE_INSTANTIATE(T)                                             \
  template void PackBits(std::span<const T>, int, T, uint8_t*);            \
  template void UnpackBits(const uint8_t*, int, T, int64_t, std::span<T>); \
  template void UnpackBitsAt(const uint8_t*, int, T, int64_t, std::span<const int64_t>, T*)
// NOLINTEND(bugprone-macro-parentheses)
VARLAKE_INSTANTIATE(uint8_t);
VARLAKE_INSTANTIATE(uint16_t);
VARLAKE_INSTANTIATE(uint32_t);
VARLAKE_INSTANTIATE(uint64_t);

}  // namespace varlake
