#include "varlake/vortex/layouts/value_ranges.h"

#include <arrow/scalar.h>

#include "varlake/expr/bounds.h"

namespace varlake::vortex {

ValueRange Union(const ValueRange& left, const ValueRange& right) {
  if (left.all_null || right.all_null) {
    ValueRange other = left.all_null ? right : left;
    other.none_null = false;
    return other;
  }
  ValueRange both{.none_null = left.none_null && right.none_null};
  const expr::Bounds first = expr::Bounds::Of(left);
  const expr::Bounds second = expr::Bounds::Of(right);
  // The chunks of a Variant may shred one path as different types.
  if (first.min && second.min && left.min->type->Equals(right.min->type)) {
    both.min = expr::Compare(*first.min, *second.min) == expr::Order::kLess ? left.min : right.min;
  }
  if (first.max && second.max && left.max->type->Equals(right.max->type)) {
    both.max = expr::Compare(*first.max, *second.max) == expr::Order::kLess ? right.max : left.max;
  }
  return both;
}

}  // namespace varlake::vortex
