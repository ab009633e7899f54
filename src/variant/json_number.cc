#include "varlake/variant/json_number.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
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

/// Whether a program that prints the double, briefly or to as many digits, gives the token's.
bool KeepsDigits(double value, std::string_view token, size_t count) {
  if (count <= std::numeric_limits<double>::digits10) return true;
  if (count > std::numeric_limits<double>::max_digits10) return false;
  constexpr auto kForm = std::chars_format::scientific;
  const std::string given = SignificantDigits(token);
  std::array<char, 32> text{};
  const auto matches = [&](std::to_chars_result printed) {
    return SignificantDigits({text.data(), printed.ptr}) == given;
  };
  return matches(std::to_chars(text.begin(), text.end(), value, kForm)) ||
         matches(
             std::to_chars(text.begin(), text.end(), value, kForm, static_cast<int>(count) - 1));
}

NumberOutcome WriteAsDouble(ByteBuffer& out, std::string_view token, const NumberParts& parts) {
  double value = 0;
  const bool in_range = std::from_chars(token.begin(), token.end(), value).ec == std::errc();
  if (!in_range) {
    value = std::copysign(IsHuge(parts) ? std::numeric_limits<double>::infinity() : 0.0,
                          parts.negative ? -1.0 : 1.0);
  }
  WriteFixed(out, VariantType::kDouble, value);
  const bool exact = in_range && KeepsDigits(value, token, CountSignificantDigits(parts));
  return exact ? NumberOutcome::kExact : NumberOutcome::kRounded;
}

}  // namespace

NumberOutcome WriteJsonNumber(ByteBuffer& out, std::string_view token) {
  NumberParts parts;
  if (!Split(token, parts)) return NumberOutcome::kInvalid;

  const size_t digits = (parts.whole[0] == '0' ? 0 : parts.whole.size()) + parts.fraction.size();
  if (!parts.exponent.empty() || digits > kMaxDecimalDigits) {
    return WriteAsDouble(out, token, parts);
  }
  const Int128 unscaled = digits <= std::numeric_limits<int64_t>::digits10
                              ? Unscaled<int64_t>(parts)
                              : Unscaled<Int128>(parts);
  if (parts.fraction.empty() && unscaled == static_cast<int64_t>(unscaled)) {
    WriteInteger(out, static_cast<int64_t>(unscaled));
  } else {
    WriteDecimal(out, {unscaled, static_cast<int>(parts.fraction.size())});
  }
  return NumberOutcome::kExact;
}

}  // namespace varlake
