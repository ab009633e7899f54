#pragma once

#include <string>
#include <string_view>

#include "varlake/expr/node.h"

namespace varlake::expr {

/// Typed as Spark types it: `1` is an int, `1.5` a decimal, `1e2` a double. The suffixes Y, S, L,
/// F, D and BD choose a type.
Result<NodePtr> MakeNumberLiteral(std::string_view token);

Result<NodePtr> MakeStringLiteral(std::string text);

/// `true`, `false` or `null`, in lower case.
Result<NodePtr> MakeKeywordLiteral(std::string_view keyword);

}  // namespace varlake::expr
