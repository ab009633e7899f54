#include "display_text.h"

#include <fmt/format.h>

#include <clocale>
#include <cstdint>
#include <cwchar>

#include "varlake/variant/utf8.h"

namespace varlake::cli {
namespace {

/// The output is UTF-8 whatever the user's locale is, so wcwidth() is asked in one that is too.
int WidthOf(char32_t character) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(character));
  uselocale(previous);
  return width < 0 ? 1 : width;
}

/// Beyond ASCII: the C1 controls, and whatever breaks a line or turns its direction.
bool IsControl(char32_t c) {
  return c < 0xA0 || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

DisplayText Ascii(std::string text) {
  const int width = static_cast<int>(text.size());
  return {std::move(text), width};
}

DisplayText TakeCharacter(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto sequence = lead < 0x80 ? Utf8Sequence{1, false} : ScanUtf8Sequence(text);
  const std::string_view bytes = text.substr(0, sequence.valid ? sequence.size : 1);
  text.remove_prefix(bytes.size());
  if (lead >= ' ' && lead < 0x7F) return {std::string(bytes), 1};
  if (lead == '\n') return Ascii("\\n");
  if (lead == '\r') return Ascii("\\r");
  if (lead == '\t') return Ascii("\\t");
  if (!sequence.valid) return Ascii(fmt::format("\\x{:02X}", lead));

  uint32_t character = lead & (0x7F >> bytes.size());
  for (const char byte : bytes.substr(1)) character = character << 6 | (byte & 0x3F);
  if (IsControl(character)) return Ascii(fmt::format("\\u{:04X}", character));
  return {std::string(bytes), WidthOf(character)};
}

}  // namespace

DisplayText ForDisplay(std::string_view text, int most) {
  DisplayText shown;
  size_t cut_size = 0;
  int cut_width = 0;
  while (!text.empty()) {
    const DisplayText next = TakeCharacter(text);
    if (shown.width + next.width > most) {
      return {shown.text.substr(0, cut_size) + "…", cut_width + 1};
    }
    shown.text += next.text;
    shown.width += next.width;
    if (shown.width < most) {
      cut_size = shown.text.size();
      cut_width = shown.width;
    }
  }
  return shown;
}

std::string WithoutControls(std::string_view lines) {
  std::string safe;
  while (!lines.empty()) {
    const auto lead = static_cast<uint8_t>(lines[0]);
    if (lead >= 0x80) {
      safe += TakeCharacter(lines).text;
      continue;
    }
    const bool is_plain = lead == '\n' || (lead >= ' ' && lead < 0x7F);
    safe += is_plain ? std::string(1, lines[0]) : fmt::format("\\u{:04X}", lead);
    lines.remove_prefix(1);
  }
  return safe;
}

}  // namespace varlake::cli
