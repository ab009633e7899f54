#pragma once

#include <arrow/array.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>

#include "varlake/lazy_encodings.h"
#include "varlake/util/bytes.h"
#include "varlake/util/error.h"

// The flat Arrow arrays that encodings decode to.

namespace varlake::lazy {

using ArrayPtr = LazyArray::ArrayPtr;
using DataPtr = std::shared_ptr<arrow::ArrayData>;
using Encoding = LazyArray::Encoding;
using Rows = std::span<const int64_t>;

inline constexpr int64_t kMostFlatRows = std::numeric_limits<int32_t>::max();

/// Loops may write this far past the end of what Allocate() gives.
inline constexpr int64_t kSlack = 128;

/// Not zeroed.
Result<BufferPtr> Allocate(int64_t size);
Result<BufferPtr> AllocateBits(int64_t count, bool value);

/// The bytes of a value if VisitWidth() knows them, and otherwise 0.
int WidthOf(const arrow::DataType& type);

/// Calls `visit` with a zero of the unsigned type that has `width` bytes: 1, 2, 4 or 8.
template <typename Visit>
auto VisitUnsigned(int width, Visit visit) {
  if (width == 1) return visit(uint8_t{});
  if (width == 2) return visit(uint16_t{});
  return width == 4 ? visit(uint32_t{}) : visit(uint64_t{});
}

/// Also 16 or 32.
template <typename Visit>
auto VisitWidth(int width, Visit visit) {
  if (width == 16) return visit(std::array<uint64_t, 2>{});
  return width == 32 ? visit(std::array<uint64_t, 4>{}) : VisitUnsigned(width, visit);
}

/// The first value of an array of fixed width.
inline const uint8_t* ValuesOf(const arrow::Array& array, int width) {
  return array.data()->GetValues<uint8_t>(1, array.offset() * width);
}

/// A bitmap that starts at the array's first row, or null if no row is NULL.
Result<BufferPtr> ValidityOf(const arrow::Array& array);
/// The same for the rows of booleans that are true. Never null.
Result<BufferPtr> TrueBitsOf(const arrow::Array& booleans);
/// Of two such bitmaps.
Result<BufferPtr> BothValid(const BufferPtr& left, const BufferPtr& right, int64_t length);

inline bool IsSet(const BufferPtr& validity, int64_t row) {
  return validity == nullptr || arrow::bit_util::GetBit(validity->data(), row);
}

/// Bytes of 0 or 1 come first, since compilers vectorize that. A product then gathers eight of
/// them.
template <typename Test>
[[gnu::always_inline]] inline Result<BufferPtr> MakeBits(int64_t count, Test test) {
  constexpr int64_t kAtOnce = 512;
  ARROW_ASSIGN_OR_RAISE(BufferPtr bits, Allocate(arrow::bit_util::BytesForBits(count)));
  uint8_t* out = bits->mutable_data();
  for (int64_t start = 0; start < count; start += kAtOnce) {
    const int64_t some = std::min(kAtOnce, count - start);
    std::array<uint8_t, kAtOnce + 8> flags;
    for (int64_t i = 0; i < some; ++i) flags[i] = test(start + i);
    Store(&flags[some], uint64_t{0});
    for (int64_t i = 0; i < some; i += 8)
      *out++ = Load<uint64_t>(&flags[i]) * 0x0102040810204080 >> 56;
  }
  return bits;
}

ArrayPtr MakeFlat(const TypePtr& type, int64_t length, BufferPtr validity, BufferPtr values);

/// The same rows with an offset of 0. Only bitmaps may be copied.
Result<DataPtr> WithoutOffset(const arrow::Array& array);

/// WithoutOffset() for fixed widths and booleans, with values that can be changed: in place if
/// nothing else holds them, which saves each step of a cascade a buffer.
Result<DataPtr> Writable(ArrayPtr array);

/// NULL also where `validity`, which may be null, is clear.
Result<ArrayPtr> WithValidity(ArrayPtr array, const BufferPtr& validity);

/// Integers of any type as 64 bits. Those from 2^63 on appear negative.
struct Integers {
  static Result<Integers> Of(const arrow::Array& array);
  /// Refuses NULLs.
  static Result<Integers> Of(const Result<ArrayPtr>& array, const char* what);

  int64_t operator[](int64_t i) const { return values[i]; }

  BufferPtr owner;
  std::span<const int64_t> values;
};

/// Borrows `rows`.
ArrayPtr AsArray(Rows rows);

/// One piece is not copied.
Result<ArrayPtr> Join(const arrow::ArrayVector& pieces);

}  // namespace varlake::lazy
