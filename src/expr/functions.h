#pragma once

#include <string>
#include <vector>

#include "varlake/expr/node.h"

namespace varlake::expr {

/// A call of a named function. The name's case does not matter.
Result<NodePtr> MakeCall(const std::string& name, const std::vector<NodePtr>& arguments);

}  // namespace varlake::expr
