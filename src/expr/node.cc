#include "varlake/expr/node.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include <algorithm>

namespace varlake::expr {
namespace {

class Literal final : public Node {
 public:
  Literal(FieldPtr field, Cells value) : Node(std::move(field)), value_(std::move(value)) {}

  Result<ArrayPtr> Evaluate(const Input& input) const override {
    if (type() == CellType::kNull)
      return arrow::MakeArrayOfNull(field()->type(), input.rows.size());
    return TakeOrNull(*value_.array(), std::vector<int64_t>(input.rows.size(), 0));
  }

  Bounds BoundsIn(const Statistics& /*statistics*/) const override {
    if (value_.IsNull(0)) return {.all_null = true};
    const auto scalar = value_.array()->GetScalar(0).ValueOr(nullptr);
    return Bounds::Of({.min = scalar, .max = scalar, .none_null = true});
  }

  const Cells* literal() const override { return &value_; }

 private:
  Cells value_;
};

/// Row numbers mean nothing in an error about literals.
Status WithoutRow(const Status& status) {
  constexpr std::string_view kRow = "row 0: ";
  return status.message().starts_with(kRow)
             ? status.WithMessage(status.message().substr(kRow.size()))
             : status;
}

}  // namespace

Result<Cells> Node::EvaluateCells(const Input& input) const {
  ARROW_ASSIGN_OR_RAISE(ArrayPtr values, Evaluate(input));
  return Cells::Make(*field_, std::move(values));
}

void Node::CollectUses(std::vector<ColumnUse>& uses) const {
  for (const NodePtr& operand : operands_) operand->CollectUses(uses);
}

Result<NodePtr> MakeLiteral(FieldPtr field, ArrayPtr value) {
  ARROW_ASSIGN_OR_RAISE(Cells cells, Cells::Make(*field, std::move(value)));
  return std::make_shared<Literal>(std::move(field), std::move(cells));
}

Result<NodePtr> FoldConstants(NodePtr node) {
  const auto is_literal = [](const NodePtr& operand) { return operand->literal() != nullptr; };
  if (node->operands().empty() || !std::ranges::all_of(node->operands(), is_literal)) return node;
  const auto no_columns = arrow::RecordBatch::Make(arrow::schema({}), 1, arrow::ArrayVector{});
  const auto value = node->Evaluate({*no_columns, RowSelection::All(1), UnshredOptions{}});
  if (!value.ok()) return WithoutRow(value.status());
  return MakeLiteral(node->field(), *value);
}

Result<ArrayPtr> TakeOrNull(const arrow::Array& values, const std::vector<int64_t>& rows) {
  arrow::Int64Builder builder;
  ARROW_RETURN_NOT_OK(builder.Reserve(std::ssize(rows)));
  for (const int64_t row : rows) {
    if (row < 0) {
      builder.UnsafeAppendNull();
    } else {
      builder.UnsafeAppend(row);
    }
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr indices, builder.Finish());
  return arrow::compute::Take(values, *indices);
}

}  // namespace varlake::expr
