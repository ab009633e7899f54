#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "varlake/expr/cells.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

// The one definition of how two values compare. Filters, map lookups and statistics all use it,
// which is why skipping cannot disagree with evaluation.

namespace varlake::expr {

/// One value, reduced to what comparing it needs. Borrows its bytes.
struct Atom {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,
    kExact,  ///< number / 10^scale
    kReal,
    kText,
    kBinary,
    kInstant,  ///< A date or timestamp, as nanoseconds since 1970.
    kTime,     ///< Nanoseconds since midnight.
    kOther,    ///< Has no order: an object, an array...
  };

  Kind kind = Kind::kNull;
  int scale = 0;
  double real = 0;
  Int128 number = 0;
  std::string_view bytes;
};

enum class Order : uint8_t {
  kLess,
  kEqual,
  kGreater,
  kUnlike,   ///< Of different kinds.
  kUnknown,  ///< One is NULL, or neither has an order.
  kBothNull,
};

constexpr bool IsNumber(Atom::Kind kind) {
  return kind == Atom::Kind::kExact || kind == Atom::Kind::kReal;
}
constexpr bool AreAlike(Atom::Kind left, Atom::Kind right) {
  return left == right || (IsNumber(left) && IsNumber(right));
}

/// The kind of a column's values. Variants, whose kind varies by row, give kOther.
Atom::Kind KindOf(CellType type);

/// For a column of integers, decimals, dates or times: the value that `stored` stands for.
inline Atom AtomOfStored(const Cells& cells, Atom::Kind kind, Int128 stored) {
  return {.kind = kind, .scale = cells.scale(), .number = stored * cells.unit()};
}

/// Variant null is kNull too.
Result<Atom> AtomAt(const Cells& cells, int64_t row);

template <typename T>
Order OrderOf(const T& left, const T& right) {
  return static_cast<Order>(int{left >= right} + int{left > right});
}
inline Order OrderOf(std::string_view left, std::string_view right) {
  return OrderOf(left.compare(right), 0);
}
/// As in Spark, NaN equals itself and is above all else.
inline Order OrderOf(double left, double right) {
  if (std::isunordered(left, right)) return OrderOf<bool>(std::isnan(left), std::isnan(right));
  return OrderOf<double>(left, right);
}

/// Text is not converted here; see TextReader.
Order Compare(const Atom& left, const Atom& right);

double NearestDouble(const Atom& number);

/// The double that compares with every double as `number` does, if there is one.
std::optional<double> EquivalentDouble(const Atom& number);

/// Reads text as what it is compared with, since JSON has no dates and often quotes its numbers.
class TextReader {
 public:
  /// The number or instant, by `wanted`, that `value` spells if it is text. Otherwise `value`.
  Atom ReadAs(const Atom& value, Atom::Kind wanted);

  Order Compare(const Atom& left, const Atom& right) {
    if (left.kind == right.kind) return expr::Compare(left, right);
    return expr::Compare(ReadAs(left, right.kind), ReadAs(right, left.kind));
  }

 private:
  ByteBuffer scratch_;
};

}  // namespace varlake::expr
