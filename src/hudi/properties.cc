#include "varlake/hudi/properties.h"

#include <arrow/util/utf8.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace varlake::hudi {
namespace {

constexpr std::string_view kBlanks = " \t\f";
constexpr std::string_view kControlCharacters = "\t\n\r\f";
constexpr std::string_view kControlLetters = "tnrf";
constexpr size_t kNone = std::string_view::npos;

std::string_view SkipBlanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return SkipBlanks(line);
}

/// An odd number of backslashes at its end joins a line to the next.
bool IsContinued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

/// Escapes stand for UTF-16 code units, so they are gathered before conversion.
Result<std::string> Unescape(std::string_view text) {
  std::u16string units;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      units += static_cast<uint8_t>(text[i]);
    } else if (text[++i] != 'u') {
      const size_t control = kControlLetters.find(text[i]);
      units += static_cast<uint8_t>(control == kNone ? text[i] : kControlCharacters[control]);
    } else {
      const std::string_view hex = text.substr(i + 1, 4);
      uint16_t unit = 0;
      if (std::from_chars(hex.begin(), hex.end(), unit, 16).ptr - hex.begin() != 4) {
        return Status::Invalid("malformed \\u escape in ", Quoted(text));
      }
      units += static_cast<char16_t>(unit);
      i += 4;
    }
  }
  return WithContext(arrow::util::UTF16StringToUTF8(units), Quoted(text));
}

Status AddEntry(std::string_view line, Properties& properties) {
  size_t key_end = 0;
  while (key_end < line.size() && std::string_view("=: \t\f").find(line[key_end]) == kNone) {
    key_end = std::min(line.size(), key_end + (line[key_end] == '\\' ? 2 : 1));
  }
  std::string_view value = SkipBlanks(line.substr(key_end));
  if (value.starts_with('=') || value.starts_with(':')) value = SkipBlanks(value.substr(1));
  ARROW_ASSIGN_OR_RAISE(const std::string key, Unescape(line.substr(0, key_end)));
  ARROW_ASSIGN_OR_RAISE(properties[key], Unescape(value));
  return Status::OK();
}

Status AppendEscaped(std::string_view text, bool is_key, std::string& out) {
  ARROW_ASSIGN_OR_RAISE(const std::u16string units,
                        WithContext(arrow::util::UTF8StringToUTF16(text), Quoted(text)));
  for (size_t i = 0; i < units.size(); ++i) {
    const auto c = static_cast<char>(units[i]);
    const size_t control = units[i] < ' ' ? kControlCharacters.find(c) : kNone;
    if (control != kNone) {
      out += {'\\', kControlLetters[control]};
    } else if (units[i] < ' ' || units[i] > '~') {
      out += fmt::format("\\u{:04X}", static_cast<unsigned>(units[i]));
    } else if (std::string_view("\\=:#!").find(c) != kNone || (c == ' ' && (is_key || i == 0))) {
      out += {'\\', c};
    } else {
      out += c;
    }
  }
  return Status::OK();
}

}  // namespace

Result<Properties> ParseProperties(std::string_view text) {
  Properties properties;
  while (!text.empty()) {
    std::string line(TakeLine(text));
    if (line.empty() || line[0] == '#' || line[0] == '!') continue;
    while (IsContinued(line)) {
      line.pop_back();
      line += TakeLine(text);
    }
    ARROW_RETURN_NOT_OK(AddEntry(line, properties));
  }
  return properties;
}

Result<std::string> FormatProperties(const Properties& properties) {
  std::string text;
  for (const auto& [key, value] : properties) {
    ARROW_RETURN_NOT_OK(AppendEscaped(key, /*is_key=*/true, text));
    text += '=';
    ARROW_RETURN_NOT_OK(AppendEscaped(value, /*is_key=*/false, text));
    text += '\n';
  }
  return text;
}

}  // namespace varlake::hudi
