#include "varlake/expr/cast_fails.h"

#include <arrow/array.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <vector>

#include "varlake/expr/access.h"
#include "varlake/variant/ddl.h"

namespace varlake::expr {
namespace {

class CastFails final : public Condition {
 public:
  CastFails(NodePtr variant, NodePtr tried, NodePtr text)
      : Condition({std::move(variant)}), tried_(std::move(tried)), text_(std::move(text)) {}

  Possible PossibleIn(const Statistics& statistics) const override {
    const Bounds bounds = operands()[0]->BoundsIn(statistics);
    const Bounds cast = bounds.CastTo(*tried_->field());
    // A cast that keeps the order of values takes all that lie between two which it takes.
    const bool all_convert =
        cast.min && cast.max && bounds.owners.size() == 2 &&
        std::ranges::all_of(bounds.owners, [this](const auto& it) { return Converts(it); });
    return {.may_be_true = !bounds.all_null && !all_convert};
  }

 private:
  Result<Truths> TestEachRow(const Input& input) const override {
    Truths truths(input.rows.size(), Truth::kFalse);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr tried, tried_->Evaluate(input));
    if (tried->null_count() == 0) return truths;
    std::vector<int32_t> nulls(tried->null_count() + 1);
    for (int32_t i = 0, count = 0; i < tried->length(); ++i) {
      nulls[count] = i;
      count += int{tried->IsNull(i)};
    }
    nulls.pop_back();
    std::vector<int32_t> rows(nulls.size());
    std::ranges::transform(nulls, rows.begin(), [&](int32_t i) { return input.rows[i]; });
    // Only a missing value and Variant null have no text.
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr texts,
                          text_->Evaluate(input.With(input.rows.Narrow(std::move(rows)))));
    if (texts->null_count() == texts->length()) return truths;
    for (int64_t i = 0; i < texts->length(); ++i) truths[nulls[i]] = TruthOf(texts->IsValid(i));
    return truths;
  }

  bool Converts(const ArrayPtr& bound) const {
    const auto cast = [&]() -> Result<NodePtr> {
      ARROW_ASSIGN_OR_RAISE(NodePtr node, MakeLiteral(arrow::field("", bound->type()), bound));
      ARROW_ASSIGN_OR_RAISE(node, MakeCast(node, tried_->field(), CastMode::kStrict));
      return FoldConstants(std::move(node));
    };
    return cast().ok();
  }

  NodePtr tried_;
  NodePtr text_;
};

}  // namespace

Result<NodePtr> MakeCastFails(const NodePtr& variant, const FieldPtr& target) {
  if (arrow::is_nested(target->type()->id())) {
    return Status::Invalid("the type must be that of a scalar, not ", TypeToString(*target));
  }
  ARROW_ASSIGN_OR_RAISE(NodePtr tried, MakeCast(variant, target, CastMode::kTry));
  ARROW_ASSIGN_OR_RAISE(NodePtr text,
                        MakeCast(variant, arrow::field("", arrow::utf8()), CastMode::kStrict));
  return std::make_shared<CastFails>(variant, std::move(tried), std::move(text));
}

}  // namespace varlake::expr
