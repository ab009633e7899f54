#pragma once

#include "varlake/expr/node.h"

namespace varlake::expr {

/// `symbol` is one of + - * / %. Result types, and errors for overflow and division by zero, are
/// those of Spark's ANSI mode.
Result<NodePtr> MakeArithmetic(const NodePtr& left, char symbol, const NodePtr& right);

Result<NodePtr> MakeNegation(const NodePtr& value);

}  // namespace varlake::expr
