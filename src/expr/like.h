#pragma once

#include "varlake/expr/node.h"

namespace varlake::expr {

/// `value LIKE pattern`, for a literal pattern. A Variant that is not a string gives NULL.
Result<NodePtr> MakeLike(const NodePtr& value, const NodePtr& pattern);

}  // namespace varlake::expr
