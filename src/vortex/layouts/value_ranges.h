#pragma once

#include "varlake/expr/statistics.h"

namespace varlake::vortex {

/// What holds for the rows of both.
ValueRange Union(const ValueRange& left, const ValueRange& right);

inline bool SaysNothing(const ValueRange& range) {
  return range.min == nullptr && range.max == nullptr && !range.all_null && !range.none_null;
}

}  // namespace varlake::vortex
