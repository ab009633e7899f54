#include "varlake/expr/atom.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "varlake/variant/datetime.h"
#include "varlake/variant/json_number.h"

namespace varlake::expr {
namespace {

using Kind = Atom::Kind;

/// Below this every integer is a double, and from here on every double is an integer.
constexpr Int128 kTwoTo53 = Int128{1} << 53;

Atom Counted(Kind kind, int64_t count, int64_t unit) {
  return {.kind = kind, .number = Int128{count} * unit};
}

Atom AtomOf(VariantValue value) {
  if (IsInteger(value.type())) return {.kind = Kind::kExact, .number = value.AsInt()};
  if (IsDecimal(value.type())) {
    const Decimal decimal = value.AsDecimal();
    return {.kind = Kind::kExact, .scale = decimal.scale, .number = decimal.unscaled};
  }
  switch (value.type()) {
    case VariantType::kNull:
      return {};
    case VariantType::kTrue:
    case VariantType::kFalse:
      return {.kind = Kind::kBoolean, .number = value.type() == VariantType::kTrue};
    case VariantType::kFloat:
      return {.kind = Kind::kReal, .real = value.AsFloat()};
    case VariantType::kDouble:
      return {.kind = Kind::kReal, .real = value.AsDouble()};
    case VariantType::kString:
      return {.kind = Kind::kText, .bytes = value.AsBytes()};
    case VariantType::kBinary:
    case VariantType::kUuid:
      return {.kind = Kind::kBinary, .bytes = value.AsBytes()};
    case VariantType::kDate:
      return Counted(Kind::kInstant, value.AsInt(), kNanosPerDay);
    case VariantType::kTimestamp:
    case VariantType::kTimestampNtz:
      return Counted(Kind::kInstant, value.AsInt(), kNanosPerMicro);
    case VariantType::kTimestampNanos:
    case VariantType::kTimestampNtzNanos:
      return Counted(Kind::kInstant, value.AsInt(), 1);
    case VariantType::kTime:
      return Counted(Kind::kTime, value.AsInt(), kNanosPerMicro);
    default:
      return {.kind = Kind::kOther};
  }
}

Order Reversed(Order order) { return static_cast<Order>(2 - static_cast<int>(order)); }

/// Whole parts first, since bringing both to one scale could overflow.
Order CompareExact(const Atom& left, const Atom& right) {
  if (left.scale == right.scale) return OrderOf(left.number, right.number);
  if (left.scale > right.scale) return Reversed(CompareExact(right, left));
  const Int128 factor = kPowersOfTen[right.scale - left.scale];
  const Order order = OrderOf(left.number, right.number / factor);
  return order != Order::kEqual ? order : OrderOf(Int128{0}, right.number % factor);
}

Order CompareWithReal(const Atom& exact, double real) {
  if (const auto equivalent = EquivalentDouble(exact)) return OrderOf(*equivalent, real);
  if (std::isnan(real) || std::abs(real) >= 0x1p127) return OrderOf(0.0, real);
  // The cast drops a fraction only from a double that is far smaller than `exact`.
  return CompareExact(exact, {.kind = Kind::kExact, .number = static_cast<Int128>(real)});
}

/// The seventh to ninth digits of a timestamp's fraction.
int64_t NanosBeyondMicros(std::string_view timestamp) {
  const size_t point = timestamp.find('.');
  if (point == std::string_view::npos) return 0;
  std::string_view digits = timestamp.substr(point + 1);
  digits = digits.substr(0, digits.find_first_not_of("0123456789"));
  int64_t nanos = 0;
  for (size_t i = 6; i < 9; ++i) nanos = nanos * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return nanos;
}

/// Only ISO 8601: a cast would also take "1234" for a year, and "12:00" for a time today.
std::optional<Atom> ReadInstant(std::string_view text) {
  std::array<char, 16> midnight;
  if (constexpr std::string_view kTime = "T00:00"; text.size() + kTime.size() == midnight.size()) {
    std::ranges::copy(kTime, std::ranges::copy(text, midnight.begin()).out);
    text = {midnight.data(), midnight.size()};
  }
  const std::optional<int64_t> micros = ParseIsoTimestamp(text);
  if (!micros) return std::nullopt;
  Atom instant = Counted(Kind::kInstant, *micros, kNanosPerMicro);
  instant.number += NanosBeyondMicros(text);
  return instant;
}

}  // namespace

Kind KindOf(CellType type) {
  switch (type) {
    case CellType::kNull:
      return Kind::kNull;
    case CellType::kBoolean:
      return Kind::kBoolean;
    case CellType::kInteger:
    case CellType::kDecimal:
      return Kind::kExact;
    case CellType::kFloat:
    case CellType::kDouble:
      return Kind::kReal;
    case CellType::kText:
      return Kind::kText;
    case CellType::kBinary:
    case CellType::kUuid:
      return Kind::kBinary;
    case CellType::kDate:
    case CellType::kTimestamp:
    case CellType::kTimestampNtz:
      return Kind::kInstant;
    case CellType::kTime:
      return Kind::kTime;
    default:
      return Kind::kOther;
  }
}

Result<Atom> AtomAt(const Cells& cells, int64_t row) {
  if (cells.IsNull(row)) return Atom{};
  if (cells.type() == CellType::kVariant) {
    ARROW_ASSIGN_OR_RAISE(const Variant variant, cells.VariantAt(row));
    return AtomOf(variant.value);
  }
  switch (const Kind kind = KindOf(cells.type())) {
    case Kind::kBoolean:
      return Atom{.kind = kind, .number = cells.Boolean(row)};
    case Kind::kReal:
      return Atom{.kind = kind, .real = cells.Real(row)};
    case Kind::kText:
    case Kind::kBinary:
      return Atom{.kind = kind, .bytes = cells.Bytes(row)};
    case Kind::kOther:
      return Atom{.kind = kind};
    default:
      return AtomOfStored(cells, kind, cells.Integer(row));
  }
}

double NearestDouble(const Atom& number) {
  if (number.kind == Kind::kReal) return number.real;
  // One division of two exact doubles rounds once. 10^22 is the last exact power.
  if (number.scale == 0 ||
      (number.scale <= 22 && number.number < kTwoTo53 && number.number > -kTwoTo53)) {
    return static_cast<double>(number.number) / static_cast<double>(kPowersOfTen[number.scale]);
  }
  std::array<char, 48> text;
  double nearest = 0;
  std::from_chars(text.data(), fmt::format_to(text.data(), "{}e-{}", number.number, number.scale),
                  nearest);
  return nearest;
}

// No double is 0.1, so a fraction stands for the double nearest to it. Large numbers do not.
std::optional<double> EquivalentDouble(const Atom& number) {
  if (number.kind == Kind::kReal) return number.real;
  const Int128 whole = number.number / kPowersOfTen[number.scale];
  if (whole >= kTwoTo53 || whole <= -kTwoTo53) return std::nullopt;
  return NearestDouble(number);
}

Order Compare(const Atom& left, const Atom& right) {
  if (left.kind == Kind::kNull || right.kind == Kind::kNull) {
    return left.kind == right.kind ? Order::kBothNull : Order::kUnknown;
  }
  if (left.kind != right.kind) {
    if (!AreAlike(left.kind, right.kind)) return Order::kUnlike;
    return left.kind == Kind::kExact ? CompareWithReal(left, right.real)
                                     : Reversed(CompareWithReal(right, left.real));
  }
  switch (left.kind) {
    case Kind::kReal:
      return OrderOf(left.real, right.real);
    case Kind::kText:
    case Kind::kBinary:
      return OrderOf(left.bytes, right.bytes);
    case Kind::kOther:
      return Order::kUnknown;
    default:
      return CompareExact(left, right);
  }
}

Atom TextReader::ReadAs(const Atom& value, Kind wanted) {
  if (value.kind != Kind::kText) return value;
  if (wanted == Kind::kInstant) return ReadInstant(value.bytes).value_or(value);
  scratch_.Clear();
  VariantValue number;
  if (IsNumber(wanted) && WriteJsonNumber(scratch_, value.bytes) != NumberOutcome::kInvalid &&
      VariantValue::TryMake(scratch_.view(), &number)) {
    return AtomOf(number);
  }
  return value;
}

}  // namespace varlake::expr
