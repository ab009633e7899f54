#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::expr {

/// An expression as it was written, before names and types mean anything.
struct Syntax {
  enum class Kind : uint8_t {
    kStar,
    kName,         ///< `text`
    kNumber,       ///< `text`, with any sign and suffix
    kString,       ///< `text`
    kTypedString,  ///< `text` 'operand', such as date '2024-02-29'
    kKeyword,      ///< true, false or null
    kMember,       ///< operand.`text`
    kColon,        ///< operand:, which steps follow
    kIndex,        ///< operand[operand]
    kCast,         ///< operand to the type `text`
    kTryCast,
    kCall,        ///< `text`(operands)
    kNegate,      ///< -operand
    kArithmetic,  ///< operand `text` operand
    kComparison,
    kBetween,
    kIn,
    kLike,
    kIsNull,
    kNot,
    kAnd,  ///< Two or more operands.
    kOr,
  };

  Kind kind = Kind::kStar;
  std::string text;
  std::vector<Syntax> operands;
  /// The source bytes of all of it, and the byte that an error about it points at.
  size_t begin = 0;
  size_t end = 0;
  size_t focus = 0;
  int height = 1;
};

/// Everything that walks a Syntax recurses, so the parser refuses anything higher.
inline constexpr int kMaxExpressionDepth = 128;

struct SelectItem {
  Syntax value;
  std::optional<std::string> alias;
};

Result<Syntax> ParseExpression(std::string_view source);
Result<std::vector<SelectItem>> ParseSelectList(std::string_view source);

}  // namespace varlake::expr
