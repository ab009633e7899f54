#pragma once

#include <vector>

#include "varlake/expr/node.h"

namespace varlake::expr {

/// A boolean or Variant as a condition. A Variant that is not a boolean is NULL.
Result<ConditionPtr> AsCondition(const NodePtr& value);

/// Checks that two nodes can be compared, and gives `other` as it should be beside `value`.
Result<NodePtr> ToCompareWith(const Node& value, const NodePtr& other);

// The operands of these three have been through ToCompareWith().
Result<NodePtr> MakeComparison(const NodePtr& left, Comparator comparator, const NodePtr& right);
Result<NodePtr> MakeBetween(const NodePtr& value, const NodePtr& low, const NodePtr& high);
Result<NodePtr> MakeIn(const NodePtr& value, const std::vector<NodePtr>& list);

NodePtr MakeIsNull(const NodePtr& value);
NodePtr MakeNot(const ConditionPtr& operand);

/// Each operand sees only the rows that those before it left undecided.
NodePtr MakeAnd(const std::vector<ConditionPtr>& operands);
NodePtr MakeOr(const std::vector<ConditionPtr>& operands);

}  // namespace varlake::expr
