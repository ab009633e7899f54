#include "varlake/variant/scalar_cast.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "varlake/variant/datetime.h"
#include "varlake/variant/number_parse.h"
#include "varlake/variant/text_scan.h"

namespace varlake {
namespace {

constexpr int kMicrosScale = 6;

bool IsFloating(VariantType type) {
  return type == VariantType::kDouble || type == VariantType::kFloat;
}

/// A timestamp with a zone. Only those convert to numbers.
bool IsInstant(VariantType type) {
  return type == VariantType::kTimestamp || type == VariantType::kTimestampNanos;
}

double Widened(VariantValue floating) {
  return floating.type() == VariantType::kDouble ? floating.AsDouble() : floating.AsFloat();
}

/// For booleans, integers and decimals.
std::optional<Decimal> ExactNumber(VariantValue value) {
  if (IsInteger(value.type())) return Decimal{value.AsInt()};
  if (IsDecimal(value.type())) return value.AsDecimal();
  if (IsBoolean(value.type())) return Decimal{value.type() == VariantType::kTrue};
  return std::nullopt;
}

Decimal SecondsOf(VariantValue instant) {
  return {instant.AsInt(), instant.type() == VariantType::kTimestamp ? kMicrosScale : 9};
}

Converted<int64_t> InUnits(Converted<int64_t> count, int64_t unit) {
  return {FloorDiv(count.value, unit), count.exact && count.value % unit == 0};
}

/// Microseconds of any kind of timestamp.
Conversion<int64_t> TimestampMicros(VariantValue value) {
  switch (value.type()) {
    case VariantType::kTimestamp:
    case VariantType::kTimestampNtz:
      return {{value.AsInt()}};
    case VariantType::kTimestampNanos:
    case VariantType::kTimestampNtzNanos:
      return InUnits({value.AsInt()}, kNanosPerMicro);
    default:
      return std::nullopt;
  }
}

Conversion<int64_t> Narrowed(Int128 value, bool exact) {
  if (value != static_cast<int64_t>(value)) return std::nullopt;
  return {{static_cast<int64_t>(value), exact}};
}

Conversion<int64_t> Truncated(double value) {
  constexpr double kLimit = 0x1p63;
  // The largest bigint rounds to 2^63 as a double, and Spark lets it come back.
  if (value == kLimit) return {{std::numeric_limits<int64_t>::max(), false}};
  if (std::isnan(value) || std::abs(value) > kLimit) return std::nullopt;
  return {{static_cast<int64_t>(value), value == std::trunc(value)}};
}

/// The number times 10^scale, truncated.
Conversion<int64_t> Truncated(Decimal number, int scale) {
  if (number.scale <= scale) {
    if (!Narrowed(number.unscaled, true)) return std::nullopt;
    return Narrowed(number.unscaled * kPowersOfTen[scale - number.scale], true);
  }
  const Int128 unit = kPowersOfTen[number.scale - scale];
  return Narrowed(number.unscaled / unit, number.unscaled % unit == 0);
}

Conversion<Int128> Rescaled(Decimal number, int precision, int scale) {
  if (number.scale <= scale) {
    if (!FitsDigits(number.unscaled, precision - (scale - number.scale))) return std::nullopt;
    return {{number.unscaled * kPowersOfTen[scale - number.scale]}};
  }
  const Int128 unit = kPowersOfTen[number.scale - scale];
  const Int128 rest = number.unscaled % unit;
  const Int128 rounded = number.unscaled / unit + int{rest >= unit / 2} - int{rest <= -unit / 2};
  if (!FitsDigits(rounded, precision)) return std::nullopt;
  return {{rounded, rest == 0}};
}

/// By its shortest digits, so that 1.005 is not 1.00499999999999989...
template <typename Float>
Conversion<Int128> FloatingToDecimal(Float value, int precision, int scale) {
  std::array<char, 32> room;
  char* end =
      std::to_chars(room.data(), room.data() + room.size(), value, std::chars_format::scientific)
          .ptr;
  return ParseDecimal({room.data(), end}, precision, scale);
}

template <typename Float>
Float Closest(Decimal number) {
  // Where both operands are exact in the type, one division rounds correctly.
  constexpr Int128 kLimit = Int128{1} << std::numeric_limits<Float>::digits;
  constexpr int kExactPowers = std::is_same_v<Float, double> ? 22 : 10;
  if (number.scale == 0) return static_cast<Float>(number.unscaled);
  if (number.scale <= kExactPowers && number.unscaled < kLimit && number.unscaled > -kLimit) {
    return static_cast<Float>(static_cast<int64_t>(number.unscaled)) /
           static_cast<Float>(kPowersOfTen[number.scale]);
  }
  std::array<char, 48> room;
  const char* end = fmt::format_to(room.data(), "{}e-{}", number.unscaled, number.scale);
  Float value = 0;
  std::from_chars(room.data(), end, value);
  return value;
}

/// JavaScript prints 2^60 as 1152921504606847000, so that spelling counts too.
template <typename Float>
bool StandsFor(Float value, Int128 integer) {
  if (static_cast<Int128>(value) == integer) return true;
  const Conversion<Int128> shortest = FloatingToDecimal(value, kMaxDecimalDigits, 0);
  return shortest && shortest->value == integer;
}

Conversion<bool> ParseBoolean(std::string_view text) {
  text = text_scan::Trim(text);
  for (const std::string_view word : {"true", "t", "yes", "y", "1"}) {
    if (text_scan::EqualsIgnoringCase(text, word)) return {{true}};
  }
  for (const std::string_view word : {"false", "f", "no", "n", "0"}) {
    if (text_scan::EqualsIgnoringCase(text, word)) return {{false}};
  }
  return std::nullopt;
}

Conversion<int64_t> FloatingToTimestamp(double seconds) {
  Conversion<int64_t> micros = Truncated(seconds * kMicrosPerSecond);
  if (!micros) return std::nullopt;
  const Conversion<Int128> meant = FloatingToDecimal(seconds, kMaxDecimalDigits, kMicrosScale);
  micros->exact = meant && meant->exact && meant->value == micros->value;
  return micros;
}

Conversion<int64_t> DateOrTimestampMicros(VariantValue value) {
  if (value.type() != VariantType::kDate) return TimestampMicros(value);
  return Narrowed(Int128{value.AsInt()} * kMicrosPerDay, true);
}

}  // namespace

Conversion<bool> CastToBoolean(VariantValue value) {
  if (const std::optional<Decimal> number = ExactNumber(value)) {
    const bool is_zero = number->unscaled == 0;
    return {{!is_zero, is_zero || number->unscaled == kPowersOfTen[number->scale]}};
  }
  if (IsFloating(value.type())) {
    const double number = Widened(value);
    return {{number != 0, number == 0 || number == 1}};
  }
  if (value.type() == VariantType::kString) return ParseBoolean(value.AsBytes());
  return std::nullopt;
}

Conversion<int64_t> CastToInteger(VariantValue value) {
  if (IsInteger(value.type())) return {{value.AsInt()}};
  if (const std::optional<Decimal> number = ExactNumber(value)) return Truncated(*number, 0);
  if (IsFloating(value.type())) return Truncated(Widened(value));
  if (IsInstant(value.type())) return InUnits(*TimestampMicros(value), kMicrosPerSecond);
  if (value.type() != VariantType::kString) return std::nullopt;
  const std::optional<int64_t> parsed = ParseInteger(value.AsBytes());
  if (!parsed) return std::nullopt;
  return {{*parsed}};
}

template <typename Float>
Conversion<Float> CastToFloating(VariantValue value) {
  if (IsFloating(value.type())) {
    const double wide = Widened(value);
    const auto result = static_cast<Float>(wide);
    return {{result, std::isinf(result) == std::isinf(wide) && (result == 0) == (wide == 0)}};
  }
  if (const std::optional<Decimal> number = ExactNumber(value)) {
    const auto result = Closest<Float>(*number);
    return {{result, number->scale != 0 || StandsFor(result, number->unscaled)}};
  }
  if (IsInstant(value.type())) {
    const Decimal seconds = SecondsOf(value);
    return {{static_cast<Float>(static_cast<double>(seconds.unscaled) /
                                static_cast<double>(kPowersOfTen[seconds.scale]))}};
  }
  if (value.type() == VariantType::kString) return ParseFloating<Float>(value.AsBytes());
  return std::nullopt;
}

template Conversion<float> CastToFloating(VariantValue);
template Conversion<double> CastToFloating(VariantValue);

Conversion<Int128> CastToDecimal(VariantValue value, int precision, int scale) {
  if (const std::optional<Decimal> number = ExactNumber(value)) {
    return Rescaled(*number, precision, scale);
  }
  if (IsFloating(value.type())) return FloatingToDecimal(Widened(value), precision, scale);
  if (IsInstant(value.type())) return Rescaled(SecondsOf(value), precision, scale);
  if (value.type() == VariantType::kString) return ParseDecimal(value.AsBytes(), precision, scale);
  return std::nullopt;
}

Conversion<int32_t> CastToDate(VariantValue value) {
  if (value.type() == VariantType::kDate) return {{static_cast<int32_t>(value.AsInt())}};
  if (value.type() == VariantType::kString) return ParseDate(value.AsBytes());
  const Conversion<int64_t> micros = TimestampMicros(value);
  if (!micros) return std::nullopt;
  const Converted<int64_t> days = InUnits(*micros, kMicrosPerDay);
  return {{static_cast<int32_t>(days.value), days.exact}};
}

Conversion<int64_t> CastToTime(VariantValue value) {
  if (value.type() == VariantType::kTime) return {{value.AsInt()}};
  if (value.type() == VariantType::kString) return ParseTime(value.AsBytes());
  return std::nullopt;
}

Conversion<int64_t> CastToTimestamp(VariantValue value) {
  if (value.type() == VariantType::kString) return ParseTimestamp(value.AsBytes());
  const std::optional<Decimal> seconds =
      IsBoolean(value.type()) ? std::nullopt : ExactNumber(value);
  if (seconds || IsFloating(value.type())) {
    Conversion<int64_t> micros =
        seconds ? Truncated(*seconds, kMicrosScale) : FloatingToTimestamp(Widened(value));
    // Seconds that lead past the year 9999 were surely meant as a finer unit.
    constexpr int64_t kYear10000 = 253'402'300'800 * kMicrosPerSecond;
    if (micros && micros->value >= kYear10000) micros->exact = false;
    return micros;
  }
  return DateOrTimestampMicros(value);
}

Conversion<int64_t> CastToTimestampNtz(VariantValue value) {
  if (value.type() == VariantType::kString) return ParseTimestampNtz(value.AsBytes());
  return DateOrTimestampMicros(value);
}

}  // namespace varlake
