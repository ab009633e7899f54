#include "varlake/table/inspect/path_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "varlake/expr/diagnostics.h"
#include "varlake/expr/lexer.h"
#include "varlake/variant/text_scan.h"

namespace varlake {

std::string SpellName(std::string_view name, bool is_first) {
  if (text_scan::IsIdentifier(name)) return fmt::format("{}{}", is_first ? "" : ".", name);
  std::string text = "[\"";
  for (const char c : name) {
    if (c == '"' || c == '\\') text += '\\';
    text += static_cast<uint8_t>(c) < ' ' ? fmt::format("\\u{:04X}", int{c}) : std::string(1, c);
  }
  return text + "\"]";
}

std::string SpellPath(std::span<const PathStep> path, Indices indices) {
  std::string text;
  for (const PathStep& step : path) {
    if (const auto* name = std::get_if<std::string>(&step)) {
      text += SpellName(*name, text.empty());
    } else {
      text += indices == Indices::kAsGiven ? fmt::format("[{}]", std::get<uint32_t>(step)) : "[]";
    }
  }
  return text;
}

Result<VariantPath> ParseSpelledPath(std::string_view text) {
  using Kind = expr::Token::Kind;
  ARROW_ASSIGN_OR_RAISE(const std::vector<expr::Token> tokens, expr::Tokenize(text));
  auto next = tokens.begin();
  const auto take = [&](std::string_view symbol) {
    const bool is_there = next->kind == Kind::kSymbol && next->text == symbol;
    next += is_there ? 1 : 0;
    return is_there;
  };
  VariantPath path;
  while (next->kind != Kind::kEnd) {
    if (take("[")) {
      path.push_back(next->kind == Kind::kString ? PathStep(next->text) : PathStep(0U));
      if (!take("*") && (next->kind == Kind::kString || next->kind == Kind::kNumber)) ++next;
      if (take("]")) continue;
    } else if ((path.empty() || take(".")) &&
               (next->kind == Kind::kWord || next->kind == Kind::kQuotedName)) {
      path.emplace_back((next++)->text);
      continue;
    }
    return expr::ErrorAt(text, next->begin, R"(expected a path such as a.b[].c or a["odd name"])");
  }
  return path;
}

}  // namespace varlake
