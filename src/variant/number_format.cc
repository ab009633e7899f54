#include "varlake/variant/number_format.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "varlake/variant/text_scan.h"

namespace varlake {
namespace {

using Digits = std::array<char, 32>;

template <typename Float, typename... Format>
std::string_view Print(Digits& room, Float value, Format... format) {
  return {room.data(), std::to_chars(room.data(), room.data() + room.size(), value, format...).ptr};
}

void AppendWithPoint(ByteBuffer& out, std::string_view digits) {
  out.Append(digits);
  if (digits.find('.') == std::string_view::npos) out.Append(".0");
}

template <typename Float>
void FormatScientific(ByteBuffer& out, Float magnitude) {
  Digits room;
  std::string_view text = Print(room, magnitude, std::chars_format::scientific);
  // Java prints two digits anyway, and picks the closest two: 4.9E-324, not 5.0E-324.
  if (text[1] == 'e') text = Print(room, magnitude, std::chars_format::scientific, 1);
  out.Append(text_scan::TakeWhile(text, [](char c) { return c != 'e'; }));
  out.Append(text[1] == '-' ? "E-" : "E");
  FormatInteger(out, text_scan::SaturatedValue(text.substr(2)));
}

template <typename Float>
void FormatLikeJava(ByteBuffer& out, Float value) {
  if (std::isnan(value)) return out.Append("NaN");
  if (std::signbit(value)) out.AppendByte('-');
  const Float magnitude = std::abs(value);
  if (std::isinf(magnitude)) return out.Append("Infinity");
  if (magnitude != 0 && (magnitude < Float{1e-3} || magnitude >= Float{1e7})) {
    return FormatScientific(out, magnitude);
  }
  Digits room;
  AppendWithPoint(out, Print(room, magnitude, std::chars_format::fixed));
}

}  // namespace

void FormatDecimal(ByteBuffer& out, Decimal value) {
  auto magnitude = static_cast<UInt128>(value.unscaled);
  if (value.unscaled < 0) {
    out.AppendByte('-');
    magnitude = -magnitude;
  }
  std::array<char, 40> room;
  // Dividing 128 bits is several times slower, and few values need it.
  char* end = magnitude >> 64 == 0 ? std::to_chars(room.data(), room.data() + room.size(),
                                                   static_cast<uint64_t>(magnitude))
                                         .ptr
                                   : fmt::format_to(room.data(), "{}", magnitude);
  const std::string_view digits(room.data(), end);
  const auto scale = static_cast<size_t>(value.scale);
  const size_t whole = digits.size() - std::min(digits.size(), scale);
  out.Append(whole == 0 ? "0" : digits.substr(0, whole));
  if (scale == 0) return;
  out.AppendByte('.');
  for (size_t i = digits.size(); i < scale; ++i) out.AppendByte('0');
  out.Append(digits.substr(whole));
}

void FormatDouble(ByteBuffer& out, double value) { FormatLikeJava(out, value); }
void FormatFloat(ByteBuffer& out, float value) { FormatLikeJava(out, value); }

}  // namespace varlake
