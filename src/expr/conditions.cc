#include "varlake/expr/conditions.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "varlake/expr/access.h"
#include "varlake/expr/compare_codes.h"
#include "varlake/variant/ddl.h"

namespace varlake::expr {
namespace {

using Kind = Atom::Kind;

enum class Junction : uint8_t { kAnd, kOr };

Truth Join(Junction junction, Truth left, Truth right) {
  return junction == Junction::kAnd ? std::min(left, right) : std::max(left, right);
}
Possible Join(Junction junction, Possible left, Possible right) {
  return junction == Junction::kAnd ? Both(left, right) : Either(left, right);
}

/// One value, evaluated once, against one or more others: a comparison, BETWEEN or IN.
class Comparisons final : public Condition {
 public:
  struct Term {
    Comparator comparator;
    NodePtr other;
    std::optional<Constant> constant;
  };

  static Result<NodePtr> Make(const NodePtr& value, Junction junction, std::vector<Term> terms) {
    std::vector<NodePtr> operands = {value};
    for (Term& term : terms) {
      operands.push_back(term.other);
      if (const Cells* literal = term.other->literal()) {
        ARROW_ASSIGN_OR_RAISE(term.constant, Constant::Make(*literal));
      }
    }
    return std::make_shared<Comparisons>(std::move(operands), junction, std::move(terms));
  }

  Comparisons(std::vector<NodePtr> operands, Junction junction, std::vector<Term> terms)
      : Condition(std::move(operands)),
        junction_(junction),
        terms_(std::move(terms)),
        set_(AsSet(junction_, terms_)) {}

  Result<Truths> TestEachRow(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(const Cells values, operands()[0]->EvaluateToCompare(input));
    if (set_) return set_->Contains(values);
    ARROW_ASSIGN_OR_RAISE(Truths truths, TestTerm(terms_[0], values, input));
    for (size_t i = 1; i < terms_.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const Truths more, TestTerm(terms_[i], values, input));
      std::ranges::transform(truths, more, truths.begin(),
                             [&](Truth a, Truth b) { return Join(junction_, a, b); });
    }
    return truths;
  }

  Possible PossibleIn(const Statistics& statistics) const override {
    const Bounds bounds = operands()[0]->BoundsIn(statistics);
    Possible possible{junction_ == Junction::kAnd, junction_ == Junction::kOr};
    for (const Term& term : terms_) {
      possible =
          Join(junction_, possible,
               term.constant ? CompareBounds(bounds, term.comparator, *term.constant) : Possible{});
    }
    return possible;
  }

  Result<RowSelection> Select(const Input& input) const override {
    if (const Term& term = terms_[0]; terms_.size() == 1 && term.constant) {
      auto rows = SelectByCodes(*operands()[0], term.comparator, *term.constant, input);
      if (rows) return *std::move(rows);
    }
    return Condition::Select(input);
  }

 private:
  /// Only IN joins its terms by OR. A pass per term is faster until the list is long.
  static std::optional<ConstantSet> AsSet(Junction junction, const std::vector<Term>& terms) {
    constexpr size_t kLongList = 16;
    if (junction != Junction::kOr || terms.size() < kLongList) return std::nullopt;
    std::vector<Constant> members;
    for (const Term& term : terms) {
      if (!term.constant || term.constant->value().kind == Kind::kOther) return std::nullopt;
      members.push_back(*term.constant);
    }
    return ConstantSet(std::move(members));
  }

  static Result<Truths> TestTerm(const Term& term, const Cells& values, const Input& input) {
    if (term.constant) return CompareWithConstant(values, term.comparator, *term.constant);
    ARROW_ASSIGN_OR_RAISE(const Cells others, term.other->EvaluateToCompare(input));
    return CompareColumns(values, term.comparator, others);
  }

  Junction junction_;
  std::vector<Term> terms_;
  std::optional<ConstantSet> set_;
};

class IsNull final : public Condition {
 public:
  explicit IsNull(NodePtr value) : Condition({std::move(value)}) {}

  Result<Truths> TestEachRow(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(const Cells values, operands()[0]->EvaluateCells(input));
    Truths truths(values.length());
    for (int64_t row = 0; row < values.length(); ++row) truths[row] = TruthOf(values.IsNull(row));
    return truths;
  }

  Possible PossibleIn(const Statistics& statistics) const override {
    const Bounds bounds = operands()[0]->BoundsIn(statistics);
    return {!bounds.none_null, !bounds.all_null};
  }
};

class Not final : public Condition {
 public:
  explicit Not(const ConditionPtr& operand) : Condition({operand}), operand_(operand) {}

  Result<Truths> TestEachRow(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(Truths truths, operand_->Test(input));
    for (Truth& truth : truths) truth = static_cast<Truth>(2 - static_cast<int>(truth));
    return truths;
  }

  Possible PossibleIn(const Statistics& statistics) const override {
    const Possible inner = operand_->PossibleIn(statistics);
    return {inner.may_be_false, inner.may_be_true};
  }

 private:
  ConditionPtr operand_;
};

class AndOr final : public Condition {
 public:
  AndOr(Junction junction, const std::vector<ConditionPtr>& parts)
      : Condition({parts.begin(), parts.end()}), junction_(junction), parts_(parts) {}

  Result<Truths> TestEachRow(const Input& input) const override {
    ARROW_ASSIGN_OR_RAISE(Truths truths, parts_[0]->Test(input));
    const Truth decided = TruthOf(junction_ == Junction::kOr);
    std::vector<int32_t> open(truths.size());
    std::iota(open.begin(), open.end(), 0);
    for (size_t part = 1; part < parts_.size(); ++part) {
      std::erase_if(open, [&](int32_t i) { return truths[i] == decided; });
      if (open.empty()) break;
      std::vector<int32_t> rows(open.size());
      std::ranges::transform(open, rows.begin(), [&](int32_t i) { return input.rows[i]; });
      ARROW_ASSIGN_OR_RAISE(const Truths more,
                            parts_[part]->Test(input.With(input.rows.Narrow(std::move(rows)))));
      for (size_t i = 0; i < open.size(); ++i) {
        truths[open[i]] = Join(junction_, truths[open[i]], more[i]);
      }
    }
    return truths;
  }

  /// To a filter NULL is as good as false, so AND need not look further at those rows either.
  Result<RowSelection> Select(const Input& input) const override {
    if (junction_ == Junction::kOr) return Condition::Select(input);
    RowSelection rows = input.rows;
    for (size_t part = 0; part < parts_.size() && rows.size() > 0; ++part) {
      ARROW_ASSIGN_OR_RAISE(rows, parts_[part]->Select(input.With(rows)));
    }
    return rows;
  }

  Possible PossibleIn(const Statistics& statistics) const override {
    Possible possible = parts_[0]->PossibleIn(statistics);
    for (size_t part = 1; part < parts_.size(); ++part) {
      possible = Join(junction_, possible, parts_[part]->PossibleIn(statistics));
    }
    return possible;
  }

 private:
  Junction junction_;
  std::vector<ConditionPtr> parts_;
};

bool CanCompare(const Node& left, const Node& right) {
  const auto is_open = [](const Node& node) {
    return node.type() == CellType::kVariant || node.type() == CellType::kNull;
  };
  const auto is_read_from_text = [](Kind kind) { return IsNumber(kind) || kind == Kind::kInstant; };
  const Kind first = KindOf(left.type());
  const Kind second = KindOf(right.type());
  if ((first == Kind::kOther && !is_open(left)) || (second == Kind::kOther && !is_open(right))) {
    return false;
  }
  return is_open(left) || is_open(right) || AreAlike(first, second) ||
         (first == Kind::kText && is_read_from_text(second)) ||
         (second == Kind::kText && is_read_from_text(first));
}

/// Whether `other` is a string literal that only a cast could make like `value`.
Result<bool> NeedsCast(const Node& value, const Node& other) {
  const Kind kind = KindOf(value.type());
  if (other.literal() == nullptr || other.type() != CellType::kText || kind == Kind::kNull ||
      kind == Kind::kOther) {
    return false;
  }
  ARROW_ASSIGN_OR_RAISE(const Constant constant, Constant::Make(*other.literal()));
  return constant.Beside(kind).kind == Kind::kText && kind != Kind::kText;
}

/// The widest type of a kind, so that a literal loses nothing that matters.
FieldPtr CastTargetBeside(const Node& value) {
  switch (value.type()) {
    case CellType::kInteger:
      return arrow::field("", arrow::int64());
    case CellType::kDecimal:
    case CellType::kFloat:
      return arrow::field("", arrow::float64());
    case CellType::kBinary:
      return arrow::field("", arrow::binary());
    case CellType::kTime:
      return arrow::field("", arrow::time64(arrow::TimeUnit::MICRO));
    case CellType::kDate:
    case CellType::kTimestamp:
    case CellType::kTimestampNtz:
      return arrow::field("", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"));
    default:
      return value.field();
  }
}

}  // namespace

Result<ConditionPtr> AsCondition(const NodePtr& value) {
  if (auto condition = std::dynamic_pointer_cast<const Condition>(value)) return condition;
  const CellType type = value->type();
  if (type != CellType::kBoolean && type != CellType::kVariant && type != CellType::kNull) {
    return Status::Invalid("expected a condition but this is ", TypeToString(*value->field()));
  }
  // Unlike `= true`, this is NULL for a Variant of another kind.
  ARROW_ASSIGN_OR_RAISE(auto yes, arrow::MakeArrayFromScalar(arrow::BooleanScalar(true), 1));
  ARROW_ASSIGN_OR_RAISE(auto literal, MakeLiteral(arrow::field("", arrow::boolean()), yes));
  ARROW_ASSIGN_OR_RAISE(auto node,
                        Comparisons::Make(value, Junction::kAnd, {{Comparator(">="), literal}}));
  return std::static_pointer_cast<const Condition>(node);
}

Result<NodePtr> ToCompareWith(const Node& value, const NodePtr& other) {
  ARROW_ASSIGN_OR_RAISE(const bool needs_cast, NeedsCast(value, *other));
  if (needs_cast) {
    ARROW_ASSIGN_OR_RAISE(auto cast, MakeCast(other, CastTargetBeside(value), CastMode::kStrict));
    return FoldConstants(std::move(cast));
  }
  if (CanCompare(value, *other)) return other;
  return Status::Invalid("cannot compare ", TypeToString(*value.field()), " with ",
                         TypeToString(*other->field()));
}

Result<NodePtr> MakeComparison(const NodePtr& left, Comparator comparator, const NodePtr& right) {
  if (left->literal() != nullptr) {
    return Comparisons::Make(right, Junction::kAnd, {{comparator.Mirrored(), left}});
  }
  return Comparisons::Make(left, Junction::kAnd, {{comparator, right}});
}

Result<NodePtr> MakeBetween(const NodePtr& value, const NodePtr& low, const NodePtr& high) {
  return Comparisons::Make(value, Junction::kAnd,
                           {{Comparator(">="), low}, {Comparator("<="), high}});
}

Result<NodePtr> MakeIn(const NodePtr& value, const std::vector<NodePtr>& list) {
  std::vector<Comparisons::Term> terms;
  terms.reserve(list.size());
  for (const NodePtr& member : list) terms.push_back({Comparator("="), member});
  return Comparisons::Make(value, Junction::kOr, std::move(terms));
}

NodePtr MakeIsNull(const NodePtr& value) { return std::make_shared<IsNull>(value); }

NodePtr MakeNot(const ConditionPtr& operand) { return std::make_shared<Not>(operand); }

NodePtr MakeAnd(const std::vector<ConditionPtr>& operands) {
  return std::make_shared<AndOr>(Junction::kAnd, operands);
}

NodePtr MakeOr(const std::vector<ConditionPtr>& operands) {
  return std::make_shared<AndOr>(Junction::kOr, operands);
}

}  // namespace varlake::expr
