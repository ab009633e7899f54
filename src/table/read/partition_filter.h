#pragma once

#include <vector>

#include "varlake/expr/expression.h"
#include "varlake/table/snapshot.h"

namespace varlake {

/// By slice: false where the name of its partition proves that the filter is true for no row, so
/// that none of its files need be opened.
std::vector<bool> SlicesThatMayMatch(const Snapshot& table, const Expression& filter);

}  // namespace varlake
