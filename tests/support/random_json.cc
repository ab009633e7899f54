#include "support/random_json.h"

#include <fmt/format.h>

#include <array>

namespace varlake::test {
namespace {

/// In UTF-8 order. Two are the names that shredding itself uses.
constexpr std::array kNames = {"A", "a", "b", "b.c", "typed_value", "value", "é"};

}  // namespace

std::string RandomJson::Scalar() {
  const char* sign = Below(3) == 0 ? "-" : "";
  switch (Below(12)) {
    case 0:
      return "null";
    case 1:
      return Below(2) == 0 ? "true" : "false";
    case 2:
    case 3:
      return std::to_string(Below(300) - 150);
    case 4:
      return std::to_string(static_cast<int64_t>(random_()) >> Below(60));
    case 5:
      return fmt::format("{}{}.{}", sign, Below(100), 1 + Below(9));
    case 6:
      return fmt::format("{}{}.{}7", sign, random_() >> Below(64), random_() >> (12 + Below(52)));
    case 7:
      return fmt::format("{}{}.5E{}", sign, 1 + Below(9), 7 + Below(9));
    case 8:
      return fmt::format("\"{}\"", Below(300));
    case 9:
      return '"' + std::string(60 + Below(8), static_cast<char>('a' + Below(3))) + '"';
    default:
      return std::array{R"("")", R"("x")", R"("\"\n\u0000")", R"("日本語🙂")"}[Below(4)];
  }
}

std::string RandomJson::Document(int depth) {
  const int kind = Below(depth + 2);
  if (kind == 0 || depth == 0) return Scalar();
  std::string members;
  const auto add = [&](const std::string& member) {
    members += (members.empty() ? "" : ",") + member;
  };
  if (kind == 1) {
    for (int i = Below(4); i > 0; --i) add(Document(depth - 1));
    return '[' + members + ']';
  }
  for (const char* name : kNames) {
    if (Below(5) < 2) add(fmt::format("\"{}\":{}", name, Document(depth - 1)));
  }
  return '{' + members + '}';
}

std::string RandomJson::Layout(int depth) {
  constexpr std::array kScalars = {"variant", "boolean",      "tinyint",       "smallint",
                                   "int",     "bigint",       "double",        "float",
                                   "string",  "decimal(4,1)", "decimal(18,3)", "decimal(38,18)",
                                   "string",  "binary",       "date",          "timestamp"};
  const int kind = Below(depth * 2 + 1);
  if (kind == 0) return kScalars[Below(kScalars.size())];
  if (kind == 1) return "array<" + Layout(depth - 1) + ">";
  std::string fields = "`a`: " + Layout(depth - 1);
  for (size_t i = 2; i < kNames.size(); ++i) {
    if (Below(2) == 0) fields += fmt::format(", `{}`: {}", kNames[i], Layout(depth - 1));
  }
  return "struct<" + fields + ">";
}

std::string RandomJson::Path() {
  std::string path = "$";
  for (int steps = Below(8) == 0 ? 0 : 1 + Below(5) / 2; steps > 0; --steps) {
    path += Below(5) == 0 ? fmt::format("[{}]", Below(3))
                          : fmt::format("['{}']", kNames[Below(kNames.size())]);
  }
  return path;
}

}  // namespace varlake::test
