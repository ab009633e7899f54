#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "command.h"

// Arguments that several commands share, and the parsers of their values.

namespace varlake::cli {

std::vector<Argument> CommonArguments(CommonOptions& options);

/// Adds --format, --records and --strict.
void AddInputArguments(DocumentOptions& options, std::vector<Argument>& arguments);

/// Adds those, --rejects, --schema, --shredding and --key-order.
void AddDocumentArguments(DocumentOptions& options, std::vector<Argument>& arguments);

Argument RemoveMetadataTableArgument(WriteOptions& options);

/// `512MB` counts in thousands and `2GiB` in 1024s. A bare number is bytes.
Result<int64_t> ParseSize(std::string_view text);

Result<int64_t> ParseCount(std::string_view text, int64_t least, int64_t most);

/// A flag whose value is one of some words.
template <typename Value, typename Target>
Argument Choice(std::string name, std::string help,
                std::vector<std::pair<std::string, Value>> choices, Target& target) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  const auto parse = [words, choices = std::move(choices), &target](const std::string& text) {
    const auto chosen = std::ranges::find(choices, text, &std::pair<std::string, Value>::first);
    if (chosen == choices.end()) return UsageError(Quoted(text), " is not one of ", words);
    target = chosen->second;
    return Status::OK();
  };
  return {std::move(name), words, std::move(help), parse};
}

}  // namespace varlake::cli
