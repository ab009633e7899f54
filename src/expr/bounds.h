#pragma once

#include <arrow/type_fwd.h>

#include <optional>

#include "varlake/expr/atom.h"
#include "varlake/expr/compare.h"
#include "varlake/expr/statistics.h"

namespace varlake::expr {

/// What statistics prove about the values of an expression. The default is nothing.
struct Bounds {
  /// Where either is set, every value is NULL, NaN, or of its kind and within it.
  std::optional<Atom> min;
  std::optional<Atom> max;
  bool may_be_nan = false;
  bool all_null = false;
  bool none_null = false;
  /// Keep the bytes of `min` and `max` alive. All have the type that the bounds came in.
  arrow::ArrayVector owners;
  /// As in ValueRange.
  std::function<bool(std::string_view)> may_hold;

  static Bounds Of(const ValueRange& range);

  /// Of the same values after a cast. Keeps only what the cast cannot change.
  Bounds CastTo(const arrow::Field& target) const;
};

/// What a condition may be in some rows. NULL is always possible.
struct Possible {
  bool may_be_true = true;
  bool may_be_false = true;
};

inline Possible Both(Possible left, Possible right) {
  return {left.may_be_true && right.may_be_true, left.may_be_false || right.may_be_false};
}
inline Possible Either(Possible left, Possible right) {
  return {left.may_be_true || right.may_be_true, left.may_be_false && right.may_be_false};
}

Possible CompareBounds(const Bounds& left, Comparator comparator, const Constant& right);

}  // namespace varlake::expr
