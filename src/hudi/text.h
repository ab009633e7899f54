#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace varlake::hudi {

inline bool IsDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

/// Every part, also the empty ones. They borrow from `text`.
inline std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

/// The items of a comma-separated list, trimmed, without the empty ones.
inline std::vector<std::string> SplitList(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view part : Split(text, ',')) {
    const size_t first = part.find_first_not_of(' ');
    if (first == std::string_view::npos) continue;
    items.emplace_back(part.substr(first, part.find_last_not_of(' ') + 1 - first));
  }
  return items;
}

}  // namespace varlake::hudi
