#include "varlake/expr/diagnostics.h"

#include <algorithm>
#include <numeric>

#include "varlake/util/characters.h"

namespace varlake::expr {
namespace {

bool StartsCharacter(char byte) { return !ContinuesCharacter(byte); }

/// Insertions, deletions, substitutions and swaps of neighbours.
size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> older(to.size() + 1);
  std::vector<size_t> above(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] != to[j - 1])});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

Status ErrorAt(std::string_view source, size_t position, std::string_view cause) {
  constexpr size_t kContext = 48;
  size_t begin = position - std::min(position, kContext);
  size_t end = std::min(source.size(), position + kContext);
  while (begin < position && !StartsCharacter(source[begin])) ++begin;
  while (end > position && end < source.size() && !StartsCharacter(source[end])) --end;

  std::string line = begin > 0 ? "..." : "";
  line += source.substr(begin, position - begin);
  const std::string indent(std::ranges::count_if(line, StartsCharacter), ' ');
  line += source.substr(position, end - position);
  if (end < source.size()) line += "...";
  std::ranges::replace_if(line, [](char c) { return static_cast<uint8_t>(c) < ' '; }, ' ');
  return UsageError(cause, "\n  ", line, "\n  ", indent, "^");
}

std::optional<std::string> NearestName(std::string_view mistyped,
                                       const std::vector<std::string>& names) {
  std::optional<std::string> nearest;
  size_t bound = (mistyped.size() + 1) / 3 + 1;
  for (const std::string& name : names) {
    const size_t distance = EditDistance(Lowered(mistyped), Lowered(name));
    if (distance < bound) {
      bound = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::string Suggestion(std::string_view mistyped, const std::vector<std::string>& names) {
  if (const auto nearest = NearestName(mistyped, names)) {
    return "did you mean " + Quoted(*nearest) + "?";
  }
  if (names.empty()) return "there are none";
  constexpr size_t kMostShown = 12;
  std::string choices = "choose from ";
  for (size_t i = 0; i < std::min(names.size(), kMostShown); ++i) {
    choices += (i > 0 ? ", " : "") + Quoted(names[i]);
  }
  return names.size() > kMostShown ? choices + "..." : choices;
}

}  // namespace varlake::expr
