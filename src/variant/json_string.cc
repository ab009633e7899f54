#include "varlake/variant/json_string.h"

#include <charconv>
#include <optional>

namespace varlake {
namespace {

constexpr size_t kUnitEscapeSize = 6;

/// The code unit of a leading \uXXXX.
std::optional<uint32_t> PeekCodeUnit(std::string_view text) {
  if (text.size() < kUnitEscapeSize || !text.starts_with("\\u")) return std::nullopt;
  uint32_t unit = 0;
  const char* end = text.data() + kUnitEscapeSize;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

void AppendCodePoint(ByteBuffer& out, uint32_t point) {
  const int trailing = int{point >= 0x80} + int{point >= 0x800} + int{point >= 0x10000};
  const uint32_t lead_bits = trailing == 0 ? 0 : 0xFF80U >> trailing;
  out.AppendByte(lead_bits | point >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) out.AppendByte(0x80 | ((point >> (6 * i)) & 0x3F));
}

}  // namespace

EscapeOutcome UnescapeJsonString(std::string_view escaped, ByteBuffer& out) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  EscapeOutcome outcome = EscapeOutcome::kExact;
  while (true) {
    const size_t backslash = escaped.find('\\');
    out.Append(escaped.substr(0, backslash));
    if (backslash == std::string_view::npos) return outcome;
    escaped.remove_prefix(backslash);

    if (const std::optional<uint32_t> unit = PeekCodeUnit(escaped)) {
      escaped.remove_prefix(kUnitEscapeSize);
      uint32_t point = *unit;
      if (point >= 0xD800 && point < 0xE000) {
        const uint32_t low = PeekCodeUnit(escaped).value_or(0);
        if (point < 0xDC00 && low >= 0xDC00 && low < 0xE000) {
          point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00);
          escaped.remove_prefix(kUnitEscapeSize);
        } else {
          point = 0xFFFD;
          outcome = EscapeOutcome::kLoneSurrogate;
        }
      }
      AppendCodePoint(out, point);
      continue;
    }
    const size_t letter = escaped.size() > 1 ? kLetters.find(escaped[1]) : std::string_view::npos;
    if (letter == std::string_view::npos) return EscapeOutcome::kInvalid;
    out.AppendByte(kMeanings[letter]);
    escaped.remove_prefix(2);
  }
}

}  // namespace varlake
