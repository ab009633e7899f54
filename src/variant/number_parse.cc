#include "varlake/variant/number_parse.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>

#include "varlake/variant/text_scan.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

using text_scan::EqualsIgnoringCase;
using text_scan::Take;
using text_scan::TakeSign;
using text_scan::ToLower;

/// A number without its sign: whole.fraction, times the base to the exponent.
struct Numeral {
  std::string_view whole;
  std::string_view fraction;
  std::optional<int64_t> exponent;
};

bool IsHexDigit(char c) {
  return text_scan::IsDigit(c) || (ToLower(c) >= 'a' && ToLower(c) <= 'f');
}

std::optional<Numeral> SplitNumeral(std::string_view text, bool hex) {
  const auto is_digit = [hex](char c) { return hex ? IsHexDigit(c) : text_scan::IsDigit(c); };
  Numeral numeral;
  numeral.whole = text_scan::TakeWhile(text, is_digit);
  if (Take(text, '.')) numeral.fraction = text_scan::TakeWhile(text, is_digit);
  if (numeral.whole.empty() && numeral.fraction.empty()) return std::nullopt;
  if (Take(text, hex ? 'p' : 'e') || Take(text, hex ? 'P' : 'E')) {
    const bool negative = TakeSign(text);
    const std::string_view digits = text_scan::TakeDigits(text);
    if (digits.empty()) return std::nullopt;
    numeral.exponent = text_scan::SaturatedValue(digits) * (negative ? -1 : 1);
  }
  if (!text.empty() || (hex && !numeral.exponent)) return std::nullopt;
  return numeral;
}

/// For a number out of range: whether it is too large, as opposed to too small.
bool IsHuge(const Numeral& numeral, bool hex) {
  const size_t zeros = numeral.whole.find_first_not_of('0');
  const int64_t places = zeros != std::string_view::npos
                             ? static_cast<int64_t>(numeral.whole.size() - zeros)
                             : -static_cast<int64_t>(numeral.fraction.find_first_not_of('0'));
  return places * (hex ? 4 : 1) + numeral.exponent.value_or(0) > 0;
}

template <typename Float>
Conversion<Float> ParseMagnitude(std::string_view text) {
  using Limits = std::numeric_limits<Float>;
  if (EqualsIgnoringCase(text, "inf") || EqualsIgnoringCase(text, "infinity")) {
    return {{Limits::infinity()}};
  }
  if (!text.empty() && (ToLower(text.back()) == 'd' || ToLower(text.back()) == 'f')) {
    text.remove_suffix(1);
  }
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  const std::optional<Numeral> numeral = SplitNumeral(text, hex);
  if (!numeral) return std::nullopt;
  Float value = 0;
  const auto format = hex ? std::chars_format::hex : std::chars_format::general;
  if (std::from_chars(text.begin(), text.end(), value, format).ec == std::errc()) return {{value}};
  return {{IsHuge(*numeral, hex) ? Limits::infinity() : 0, false}};
}

/// Java's BigDecimal reads the decimal digits of every script below U+10000.
std::optional<char> AsciiDigit(std::string_view character) {
  static constexpr auto kZeros = std::to_array<uint32_t>(
      {0x0660, 0x06F0, 0x07C0, 0x0966, 0x09E6, 0x0A66, 0x0AE6, 0x0B66, 0x0BE6,
       0x0C66, 0x0CE6, 0x0D66, 0x0DE6, 0x0E50, 0x0ED0, 0x0F20, 0x1040, 0x1090,
       0x17E0, 0x1810, 0x1946, 0x19D0, 0x1A80, 0x1A90, 0x1B50, 0x1BB0, 0x1C40,
       0x1C50, 0xA620, 0xA8D0, 0xA900, 0xA9D0, 0xA9F0, 0xAA50, 0xABF0, 0xFF10});
  uint32_t point = character[0] & (0x7F >> character.size());
  for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3F);
  for (const uint32_t zero : kZeros) {
    if (point - zero < 10) return static_cast<char>('0' + (point - zero));
  }
  return std::nullopt;
}

bool IsAscii(char c) { return static_cast<uint8_t>(c) < 0x80; }

/// Empty if anything but a digit is beyond ASCII.
std::string WithAsciiDigits(std::string_view text) {
  std::string ascii(text_scan::TakeWhile(text, IsAscii));
  while (!text.empty()) {
    const Utf8Sequence sequence = ScanUtf8Sequence(text);
    const auto digit = sequence.valid ? AsciiDigit(text.substr(0, sequence.size)) : std::nullopt;
    if (!digit) return "";
    text.remove_prefix(sequence.size);
    ascii += *digit;
    ascii += text_scan::TakeWhile(text, IsAscii);
  }
  return ascii;
}

Conversion<Int128> RoundToScale(const Numeral& numeral, int precision, int scale) {
  // How many more digits belong to the unscaled value. The one at 0 decides the rounding.
  int64_t wanted = std::ssize(numeral.whole) + numeral.exponent.value_or(0) + scale;
  Converted<Int128> result{0};
  bool round_up = false;
  for (const std::string_view digits : {numeral.whole, numeral.fraction}) {
    for (const char digit : digits) {
      if (wanted > 0) {
        if (!FitsDigits(result.value, precision - 1)) return std::nullopt;
        result.value = result.value * 10 + (digit - '0');
      } else {
        round_up |= wanted == 0 && digit >= '5';
        result.exact &= digit == '0';
      }
      --wanted;
    }
  }
  if (wanted > 0 && result.value != 0) {
    if (wanted + CountDigits(result.value) > precision) return std::nullopt;
    result.value *= kPowersOfTen[wanted];
  }
  result.value += int{round_up};
  if (!FitsDigits(result.value, precision)) return std::nullopt;
  return result;
}

}  // namespace

std::optional<int64_t> ParseInteger(std::string_view text) {
  text = text_scan::Trim(text);
  if (Take(text, '+') && text.starts_with('-')) return std::nullopt;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

template <typename Float>
Conversion<Float> ParseFloating(std::string_view text) {
  text = text_scan::Trim(text);
  const bool is_nan = EqualsIgnoringCase(text, "nan");
  const bool negative = TakeSign(text);
  if (is_nan || text == "NaN") return {{std::numeric_limits<Float>::quiet_NaN()}};
  Conversion<Float> result = ParseMagnitude<Float>(text);
  if (result && negative) result->value = -result->value;
  return result;
}

template Conversion<float> ParseFloating(std::string_view);
template Conversion<double> ParseFloating(std::string_view);

Conversion<Int128> ParseDecimal(std::string_view text, int precision, int scale) {
  if (!std::ranges::all_of(text, IsAscii)) {
    return ParseDecimal(WithAsciiDigits(text), precision, scale);
  }
  text = text_scan::Trim(text);
  const bool negative = TakeSign(text);
  const std::optional<Numeral> numeral = SplitNumeral(text, false);
  if (!numeral) return std::nullopt;
  Conversion<Int128> result = RoundToScale(*numeral, precision, scale);
  if (result && negative) result->value = -result->value;
  return result;
}

}  // namespace varlake
