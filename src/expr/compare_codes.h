#pragma once

#include <optional>

#include "varlake/expr/node.h"

namespace varlake::expr {

/// The rows that pass a comparison, found without decoding them. Nothing unless `value` is a column
/// or path that is stored as compressed text or packed integers, and `constant` is of that type.
std::optional<RowSelection> SelectByCodes(const Node& value, Comparator comparator,
                                          const Constant& constant, const Input& input);

}  // namespace varlake::expr
