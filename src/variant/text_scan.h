#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

// For small parsers that eat their text from the front. ASCII only, whatever the locale.

namespace varlake::text_scan {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr char ToLower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr bool IsWordCharacter(char c) {
  return IsDigit(c) || c == '_' || (ToLower(c) >= 'a' && ToLower(c) <= 'z');
}

/// A letter or underscore, then those and digits.
constexpr bool IsIdentifier(std::string_view text) {
  return !text.empty() && !IsDigit(text[0]) && std::ranges::all_of(text, IsWordCharacter);
}

constexpr bool EqualsIgnoringCase(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, ToLower);
}

constexpr bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes a plus or minus if there is one, and tells whether it was a minus.
constexpr bool TakeSign(std::string_view& text) { return !Take(text, '+') && Take(text, '-'); }

template <typename Predicate>
constexpr std::string_view TakeWhile(std::string_view& text, Predicate wanted) {
  size_t count = 0;
  while (count < text.size() && wanted(text[count])) ++count;
  const std::string_view taken(text.begin(), text.begin() + count);
  text.remove_prefix(count);
  return taken;
}

constexpr std::string_view TakeDigits(std::string_view& text) { return TakeWhile(text, IsDigit); }

/// The value of a run of digits, or 2^40 if it is larger.
constexpr int64_t SaturatedValue(std::string_view digits) {
  int64_t value = 0;
  for (const char digit : digits) value = std::min(value * 10 + (digit - '0'), int64_t{1} << 40);
  return value;
}

/// Without spaces and control characters at either end.
constexpr std::string_view Trim(std::string_view text) {
  const auto blank = [](char c) { return static_cast<uint8_t>(c) <= ' ' || c == '\x7F'; };
  TakeWhile(text, blank);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace varlake::text_scan
