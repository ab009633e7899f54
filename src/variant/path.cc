#include "varlake/variant/path.h"

#include <limits>

#include "varlake/variant/text_scan.h"

namespace varlake {
namespace {

using text_scan::Take;
using text_scan::TakeWhile;

std::optional<PathStep> TakeBareName(std::string_view& text) {
  const std::string_view name = TakeWhile(text, [](char c) { return c != '.' && c != '['; });
  if (name.empty()) return std::nullopt;
  return std::string(name);
}

std::optional<PathStep> TakeStep(std::string_view& text) {
  if (Take(text, '.')) return TakeBareName(text);
  if (!Take(text, '[')) return std::nullopt;
  for (const char quote : {'\'', '"'}) {
    if (!Take(text, quote)) continue;
    const std::string_view name = TakeWhile(text, [quote](char c) { return c != quote; });
    if (!Take(text, quote) || !Take(text, ']')) return std::nullopt;
    return std::string(name);
  }
  const std::string_view digits = text_scan::TakeDigits(text);
  const int64_t index = text_scan::SaturatedValue(digits);
  if (digits.empty() || index > std::numeric_limits<int32_t>::max() || !Take(text, ']')) {
    return std::nullopt;
  }
  return static_cast<uint32_t>(index);
}

Status InvalidPath(std::string_view text, std::string_view cause) {
  return UsageError("[INVALID_VARIANT_GET_PATH] ", Quoted(text), " is not a path: ", cause,
                    R"(; write it like $.a.b[0] or $["odd.name"])");
}

/// Adds the steps of `rest`, which is the end of `text`.
Result<VariantPath> ParseSteps(std::string_view text, std::string_view rest, VariantPath path) {
  while (!rest.empty()) {
    const std::string_view start = rest;
    std::optional<PathStep> step = TakeStep(rest);
    if (!step) return InvalidPath(text, "no name or index starts at " + Quoted(start));
    path.push_back(std::move(*step));
  }
  return path;
}

/// There are no escapes, so the name decides which spelling can hold it.
std::string NameToString(const std::string& name) {
  if (text_scan::IsIdentifier(name)) return "." + name;
  if (name.find('"') == std::string::npos) return "[\"" + name + "\"]";
  if (name.find('\'') == std::string::npos) return "['" + name + "']";
  return "." + name;
}

}  // namespace

Result<VariantPath> ParseJsonPath(std::string_view text) {
  if (!text.starts_with('$')) return InvalidPath(text, "it does not start with $");
  return ParseSteps(text, text.substr(1), {});
}

Result<VariantPath> ParsePath(std::string_view text) {
  if (text.empty()) return InvalidPath(text, "it is empty");
  // Any other `$` starts a name, such as MongoDB's `$oid`.
  if (text == "$" || text.starts_with("$.") || text.starts_with("$[")) return ParseJsonPath(text);
  if (text.starts_with('.')) return InvalidPath(text, "it starts with a dot");
  std::string_view rest = text;
  VariantPath path;
  if (std::optional<PathStep> name = TakeBareName(rest)) path.push_back(std::move(*name));
  return ParseSteps(text, rest, std::move(path));
}

std::string PathToString(std::span<const PathStep> path) {
  std::string text = "$";
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    text += name ? NameToString(*name) : "[" + std::to_string(std::get<uint32_t>(step)) + "]";
  }
  return text;
}

Result<std::optional<VariantValue>> FindPath(const VariantMetadata& metadata, VariantValue root,
                                             std::span<const PathStep> path) {
  VariantValue value = root;
  for (const PathStep& step : path) {
    const auto* name = std::get_if<std::string>(&step);
    if (value.type() != (name ? VariantType::kObject : VariantType::kArray)) return std::nullopt;
    const VariantContainer members = value.AsContainer();
    if (name) {
      ARROW_ASSIGN_OR_RAISE(const auto field, members.Find(metadata, *name));
      if (!field) return std::nullopt;
      value = *field;
    } else {
      const uint32_t index = std::get<uint32_t>(step);
      if (index >= members.size()) return std::nullopt;
      ARROW_ASSIGN_OR_RAISE(value, members.At(index));
    }
  }
  return value;
}

}  // namespace varlake
