#pragma once

#include "varlake/expr/node.h"

namespace varlake::expr {

/// True for the Variants whose cast to a scalar type would fail, and never NULL.
Result<NodePtr> MakeCastFails(const NodePtr& variant, const FieldPtr& target);

}  // namespace varlake::expr
