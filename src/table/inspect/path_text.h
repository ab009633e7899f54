#pragma once

#include <span>
#include <string>
#include <string_view>

#include "varlake/util/error.h"
#include "varlake/variant/path.h"

// Paths as expressions spell them: `data:user["first name"]`. `[]` stands for all elements.

namespace varlake {

/// `.name`, or for an unusual one `["name"]`. The first step in a Variant has no dot.
std::string SpellName(std::string_view name, bool is_first);

enum class Indices : uint8_t { kAsGiven, kAllElements };

/// What follows the colon.
std::string SpellPath(std::span<const PathStep> path, Indices indices);

/// Reads that back. `[]` and `[*]` give the index 0.
Result<VariantPath> ParseSpelledPath(std::string_view text);

}  // namespace varlake
