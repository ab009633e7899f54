#include "varlake/storage/s3/replies.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace varlake::s3 {
namespace {

template <typename Number>
std::optional<Number> ParseAll(std::string_view text, int base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Of what lies between "&" and ";". Nothing beyond ASCII needs one.
std::optional<char> EntityValue(std::string_view entity) {
  constexpr std::array<std::string_view, 5> kNames = {"amp", "lt", "gt", "quot", "apos"};
  if (const auto* named = std::ranges::find(kNames, entity); named != kNames.end()) {
    return "&<>\"'"[named - kNames.begin()];
  }
  if (entity.starts_with("#x")) return ParseAll<char>(entity.substr(2), 16);
  return entity.starts_with('#') ? ParseAll<char>(entity.substr(1), 10) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> XmlElements(std::string_view xml, std::string_view name) {
  const std::string opening = fmt::format("<{}>", name);
  const std::string closing = fmt::format("</{}>", name);
  std::vector<std::string_view> elements;
  for (size_t at = xml.find(opening); at != std::string_view::npos; at = xml.find(opening, at)) {
    const size_t start = at + opening.size();
    at = xml.find(closing, start);
    if (at != std::string_view::npos) elements.push_back(xml.substr(start, at - start));
  }
  return elements;
}

std::string XmlText(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> elements = XmlElements(xml, name);
  std::string text;
  for (std::string_view rest = elements.empty() ? "" : elements[0]; !rest.empty();) {
    const size_t end = rest[0] == '&' ? rest.substr(0, 8).find(';') : std::string_view::npos;
    const auto value =
        end != std::string_view::npos ? EntityValue(rest.substr(1, end - 1)) : std::nullopt;
    text += value.value_or(rest[0]);
    rest.remove_prefix(value ? end + 1 : 1);
  }
  return text;
}

std::string DecodeKey(std::string_view key) {
  std::string decoded;
  while (!key.empty()) {
    const auto byte =
        key[0] == '%' && key.size() > 2 ? ParseAll<uint8_t>(key.substr(1, 2), 16) : std::nullopt;
    decoded += static_cast<char>(byte.value_or(key[0] == '+' ? ' ' : key[0]));
    key.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

std::optional<int64_t> ParseCount(std::string_view text) {
  return text.starts_with('-') ? std::nullopt : ParseAll<int64_t>(text, 10);
}

}  // namespace varlake::s3
