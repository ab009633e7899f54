#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "varlake/encoding/flat.h"
#include "varlake/encoding/simd.h"
#include "varlake/expr/compare.h"

namespace varlake::expr {
namespace {

using Kind = Atom::Kind;

Truths WithNulls(const Cells& cells, Comparator comparator, Truths truths) {
  if (!cells.may_have_nulls()) return truths;
  const arrow::Array& array = *cells.array();
  OverwriteWhereClear(array.null_bitmap_data(), array.offset(), comparator(Order::kUnknown),
                      truths);
  return truths;
}

/// For values of fixed width. `order_at` is called for NULL rows too, so that the loop has no
/// branch.
template <typename OrderAt>
Truths CompareEvery(const Cells& cells, Comparator comparator, OrderAt order_at) {
  const int64_t rows = cells.length();
  Truths truths(rows);
  Truth* out = truths.data();
  for (int64_t row = 0; row < rows; ++row) out[row] = comparator(order_at(row));
  return WithNulls(cells, comparator, std::move(truths));
}

/// Values below `equal` are less, and those from `greater` on are greater.
template <typename T>
Truths CompareWithBounds(const Cells& cells, Comparator comparator, Int128 equal, Int128 greater) {
  // A bound past the last value of T is one that nothing reaches.
  const auto reached = [](Int128 bound) { return bound == static_cast<T>(bound); };
  const Truth below = comparator(Order::kLess);
  const Truth between = reached(equal) ? comparator(Order::kEqual) : below;
  const Truth above = reached(greater) ? comparator(Order::kGreater) : between;
  const T low = static_cast<T>(equal);
  const T high = reached(greater) ? static_cast<T>(greater) : low;
  Truths truths(cells.length());
  Vectorized([=, values = lazy::ValuesOf(*cells.array(), sizeof(T)), out = std::span(truths)] {
    for (size_t row = 0; row < out.size(); ++row) {
      const T value = Load<T>(values + row * sizeof(T));
      out[row] = value < low ? below : value < high ? between : above;
    }
  });
  return WithNulls(cells, comparator, std::move(truths));
}

/// The first stored number whose order beside `constant` is at least `wanted`, or one past the
/// last. Bisecting with Compare() settles scales, units and fractions once for the whole column.
template <typename T>
Int128 FirstReaching(const Cells& cells, const Atom& constant, Order wanted) {
  Int128 low = -kPowersOfTen[kMaxDecimalDigits];
  Int128 high = kPowersOfTen[kMaxDecimalDigits];
  if constexpr (sizeof(T) < sizeof(Int128)) {
    low = Int128{std::numeric_limits<T>::min()};
    high = Int128{std::numeric_limits<T>::max()} + 1;
  }
  while (low < high) {
    const Int128 middle = (low >> 1) + (high >> 1) + (low & high & 1);
    if (Compare(AtomOfStored(cells, KindOf(cells.type()), middle), constant) >= wanted) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Truths CompareIntegers(const Cells& cells, Comparator comparator, const Atom& constant) {
  return cells.VisitIntegerType([&]<typename T>(const T*) {
    const Int128 equal = FirstReaching<T>(cells, constant, Order::kEqual);
    const Int128 greater = FirstReaching<T>(cells, constant, Order::kGreater);
    return CompareWithBounds<T>(cells, comparator, equal, greater);
  });
}

/// `constant` is not NaN, so a NaN is greater.
template <typename T>
Truths CompareReals(const Cells& cells, Comparator comparator, double constant) {
  Truths truths(cells.length());
  Vectorized([constant, less = comparator(Order::kLess), equal = comparator(Order::kEqual),
              greater = comparator(Order::kGreater), out = std::span(truths),
              values = lazy::ValuesOf(*cells.array(), sizeof(T))] {
    // Copies, or the compiler picks among their addresses and does not vectorize.
    const Truth below = less;
    const Truth same = equal;
    const Truth above = greater;
    for (size_t row = 0; row < out.size(); ++row) {
      const double value = Load<T>(values + row * sizeof(T));
      const Truth not_below = value == constant ? same : above;
      out[row] = value < constant ? below : not_below;
    }
  });
  return WithNulls(cells, comparator, std::move(truths));
}

/// Sizes and the first and last words tell most texts apart, without a call or a missed branch.
Truths FindEqualBytes(const Cells& cells, Comparator comparator, std::string_view constant) {
  const auto& array = static_cast<const arrow::BinaryArray&>(*cells.array());
  Truths truths(array.length(), comparator(Order::kLess));
  const int32_t* offsets = array.raw_value_offsets();
  const char* bytes = reinterpret_cast<const char*>(array.raw_data());
  const int64_t size = std::ssize(constant);
  const int64_t tail = std::max<int64_t>(size - 8, 0);
  const uint64_t mask = size >= 8 ? UINT64_MAX : (uint64_t{1} << 8 * size) - 1;
  std::array<char, 16> words{};
  constant.copy(words.data(), 8);
  constant.copy(words.data() + 8, 8, tail);
  const auto first = Load<uint64_t>(words.data());
  const auto last = Load<uint64_t>(words.data() + 8);
  const int64_t rows = array.length();
  const int64_t last_safe_start = rows == 0 ? 0 : offsets[rows] - tail - 8;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t start = offsets[row];
    uint64_t difference = (offsets[row + 1] - start) ^ size;
    if (start <= last_safe_start) {
      difference |= ((Load<uint64_t>(bytes + start) ^ first) |
                     (Load<uint64_t>(bytes + start + tail) ^ last)) &
                    mask;
    }
    if (difference == 0 && array.GetView(row) == constant) truths[row] = comparator(Order::kEqual);
  }
  return WithNulls(cells, comparator, std::move(truths));
}

Truths CompareBytes(const Cells& cells, Comparator comparator, std::string_view constant) {
  // Equality is mostly settled by the lengths.
  const bool only_equality = comparator(Order::kLess) == comparator(Order::kGreater);
  if (only_equality && arrow::is_binary_like(cells.array()->type_id())) {
    return FindEqualBytes(cells, comparator, constant);
  }
  Truths truths(cells.length(), comparator(Order::kUnknown));
  for (int64_t row = 0; row < std::ssize(truths); ++row) {
    if (cells.IsNull(row)) continue;
    const std::string_view value = cells.Bytes(row);
    truths[row] = only_equality ? comparator(value == constant ? Order::kEqual : Order::kLess)
                                : comparator(OrderOf(value, constant));
  }
  return truths;
}

Result<Truths> CompareAtoms(const Cells& cells, Comparator comparator, const Constant& constant) {
  TextReader reader;
  Truths truths(cells.length());
  for (int64_t row = 0; row < std::ssize(truths); ++row) {
    ARROW_ASSIGN_OR_RAISE(const Atom value, AtomAt(cells, row));
    truths[row] = comparator(
        Compare(reader.ReadAs(value, constant.value().kind), constant.Beside(value.kind)));
  }
  return truths;
}

}  // namespace

void OverwriteWhereClear(const uint8_t* bits, int64_t offset, Truth truth,
                         std::span<Truth> truths) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const auto one = [&](int64_t row) {
    if (!arrow::bit_util::GetBit(bits, offset + row)) truths[row] = truth;
  };
  int64_t row = 0;
  for (; row < std::ssize(truths) && (offset + row) % 8 != 0; ++row) one(row);
  for (; row + 8 <= std::ssize(truths); row += 8) {
    // Each bit goes to a byte of its own, and then fills it.
    const uint64_t apart = bits[(offset + row) / 8] * kEachByte & 0x8040201008040201;
    const uint64_t kept = ((apart + 0x7F * kEachByte) >> 7 & kEachByte) * 0xFF;
    const uint64_t others = static_cast<uint8_t>(truth) * kEachByte & ~kept;
    Store(&truths[row], (Load<uint64_t>(&truths[row]) & kept) | others);
  }
  for (; row < std::ssize(truths); ++row) one(row);
}

Result<Truths> CompareWithConstant(const Cells& left, Comparator comparator,
                                   const Constant& right) {
  const Kind kind = KindOf(left.type());
  const Atom& constant = right.Beside(kind);
  if (!AreAlike(kind, constant.kind)) return CompareAtoms(left, comparator, right);
  switch (kind) {
    case Kind::kBoolean:
      return CompareEvery(left, comparator, [&](int64_t row) {
        return OrderOf(left.Boolean(row), constant.number != 0);
      });
    case Kind::kExact:
    case Kind::kInstant:
    case Kind::kTime:
      return CompareIntegers(left, comparator, constant);
    case Kind::kText:
    case Kind::kBinary:
      return CompareBytes(left, comparator, constant.bytes);
    case Kind::kReal:
      if (const auto real = EquivalentDouble(constant)) {
        const arrow::Type::type stored = left.array()->type_id();
        if (stored != arrow::Type::HALF_FLOAT && !std::isnan(*real)) {
          return stored == arrow::Type::FLOAT ? CompareReals<float>(left, comparator, *real)
                                              : CompareReals<double>(left, comparator, *real);
        }
        return CompareEvery(left, comparator,
                            [&](int64_t row) { return OrderOf(left.Real(row), *real); });
      }
      [[fallthrough]];
    default:
      return CompareAtoms(left, comparator, right);
  }
}

}  // namespace varlake::expr
