#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::expr {

struct Token {
  enum class Kind : uint8_t { kWord, kQuotedName, kNumber, kString, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  /// A string or quoted name without its quotes and escapes.
  std::string text;
  /// Its bytes in the source.
  size_t begin = 0;
  size_t end = 0;
};

/// The last token is kEnd.
Result<std::vector<Token>> Tokenize(std::string_view source);

}  // namespace varlake::expr
