#include "varlake/variant/json_number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "varlake/variant/text_scan.h"
#include "varlake/variant/value_writer.h"

namespace varlake {
namespace {

using text_scan::Take;
using text_scan::TakeDigits;

struct NumberParts {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::string_view exponent;  ///< Digits only.
  bool negative_exponent = false;
};

bool Split(std::string_view text, NumberParts& parts) {
  parts.negative = Take(text, '-');
  parts.whole = TakeDigits(text);
  if (parts.whole.empty() || (parts.whole[0] == '0' && parts.whole.size() > 1)) return false;
  if (Take(text, '.')) {
    parts.fraction = TakeDigits(text);
    if (parts.fraction.empty()) return false;
  }
  if (Take(text, 'e') || Take(text, 'E')) {
    parts.negative_exponent = text_scan::TakeSign(text);
    parts.exponent = TakeDigits(text);
    if (parts.exponent.empty()) return false;
  }
  return text.empty();
}

template <typename Integer>
Integer Unscaled(const NumberParts& parts) {
  Integer value = 0;
  for (const char digit : parts.whole) value = value * 10 + (digit - '0');
  for (const char digit : parts.fraction) value = value * 10 + (digit - '0');
  return parts.negative ? -value : value;
}

/// For a number beyond a double's range: whether it is too large, as opposed to too small.
bool IsHuge(const NumberParts& parts) {
  const int64_t exponent = text_scan::SaturatedValue(parts.exponent);
  const int64_t magnitude = parts.whole != "0"
                                ? std::ssize(parts.whole)
                                : -static_cast<int64_t>(parts.fraction.find_first_not_of('0'));
  return magnitude + (parts.negative_exponent ? -exponent : exponent) > 0;
}

size_t CountSignificantDigits(const NumberParts& parts) {
  size_t position = 0;
  size_t last_nonzero = 0;
  for (const std::string_view digits : {parts.whole, parts.fraction}) {
    for (const char digit : digits) {
      if (position != 0 || digit != '0') ++position;
      if (digit != '0') last_nonzero = position;
    }
  }
  return last_nonzero;
}

/// The digits of a number without its sign, point, exponent and outer zeros.
std::string SignificantDigits(std::string_view number) {
  std::string digits;
  for (const char c : number.substr(0, number.find_first_of("eE"))) {
    if (c > '0' || (c == '0' && !digits.empty())) digits += c;
  }
  return digits.erase(digits.find_last_not_of('0') + 1);
}

/// Whether the double, printed to `places` or else briefly, has the token's digits.
bool PrintsAs(double value, std::string_view token, std::optional<int> places = std::nullopt) {
  constexpr auto kForm = std::chars_format::scientific;
  std::array<char, 32> text{};
  const char* end = places ? std::to_chars(text.begin(), text.end(), value, kForm, *places).ptr
                           : std::to_chars(text.begin(), text.end(), value, kForm).ptr;
  return SignificantDigits({text.data(), end}) == SignificantDigits(token);
}

/// With the smallest scale, for a number that is not 0.
std::optional<Decimal> AsDecimal(std::string_view token, const NumberParts& parts) {
  const std::string digits = SignificantDigits(token);
  const size_t in_fraction = parts.fraction.find_last_not_of('0') + 1;
  const size_t zeros =
      in_fraction != 0 ? 0 : parts.whole.size() - parts.whole.find_last_not_of('0') - 1;
  const int64_t exponent = text_scan::SaturatedValue(parts.exponent);
  const int64_t scale = static_cast<int64_t>(in_fraction) - static_cast<int64_t>(zeros) +
                        (parts.negative_exponent ? exponent : -exponent);
  const int64_t padding = std::max<int64_t>(0, -scale);
  if (scale > kMaxDecimalDigits || std::ssize(digits) + padding > kMaxDecimalDigits) {
    return std::nullopt;
  }
  const auto unscaled = Unscaled<Int128>({.negative = parts.negative, .whole = digits});
  return Decimal{unscaled * kPowersOfTen[padding], static_cast<int>(scale + padding)};
}

void WriteExactly(ByteBuffer& out, Decimal number) {
  if (number.scale == 0 && number.unscaled == static_cast<int64_t>(number.unscaled)) {
    WriteInteger(out, static_cast<int64_t>(number.unscaled));
  } else {
    WriteDecimal(out, number);
  }
}

NumberOutcome WriteLongNumber(ByteBuffer& out, std::string_view token, const NumberParts& parts,
                              LongNumbers long_numbers) {
  using Limits = std::numeric_limits<double>;
  double value = 0;
  if (std::from_chars(token.begin(), token.end(), value).ec != std::errc()) {
    WriteFixed(
        out, VariantType::kDouble,
        std::copysign(IsHuge(parts) ? Limits::infinity() : 0.0, parts.negative ? -1.0 : 1.0));
    return NumberOutcome::kRounded;
  }
  const size_t count = CountSignificantDigits(parts);
  const bool may_fit = count <= Limits::max_digits10;
  bool is_exact = (count <= Limits::digits10 && std::fpclassify(value) != FP_SUBNORMAL) ||
                  (may_fit && PrintsAs(value, token));
  if (!is_exact && long_numbers == LongNumbers::kDecimal) {
    if (const std::optional<Decimal> number = AsDecimal(token, parts)) {
      WriteExactly(out, *number);
      return NumberOutcome::kExact;
    }
  }
  WriteFixed(out, VariantType::kDouble, value);
  // Some programs print a double to 17 digits, whatever it needs.
  is_exact = is_exact || (may_fit && PrintsAs(value, token, static_cast<int>(count) - 1));
  return is_exact ? NumberOutcome::kExact : NumberOutcome::kRounded;
}

}  // namespace

NumberOutcome WriteJsonNumber(ByteBuffer& out, std::string_view token, LongNumbers long_numbers) {
  NumberParts parts;
  if (!Split(token, parts)) return NumberOutcome::kInvalid;

  const size_t digits = (parts.whole[0] == '0' ? 0 : parts.whole.size()) + parts.fraction.size();
  if (!parts.exponent.empty() || digits > kMaxDecimalDigits) {
    return WriteLongNumber(out, token, parts, long_numbers);
  }
  const Int128 unscaled = digits <= std::numeric_limits<int64_t>::digits10
                              ? Unscaled<int64_t>(parts)
                              : Unscaled<Int128>(parts);
  WriteExactly(out, {unscaled, static_cast<int>(parts.fraction.size())});
  return NumberOutcome::kExact;
}

}  // namespace varlake
