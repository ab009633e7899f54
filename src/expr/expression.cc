#include "varlake/expr/expression.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "varlake/expr/access.h"
#include "varlake/expr/binder.h"
#include "varlake/expr/conditions.h"
#include "varlake/expr/node.h"
#include "varlake/expr/syntax.h"

namespace varlake {
namespace {

using expr::ArrayPtr;
using expr::Binder;
using expr::ConditionPtr;
using expr::FieldPtr;
using expr::NodePtr;

/// A tree of nodes with the name of its result.
class NamedNode final : public Expression {
 public:
  NamedNode(NodePtr root, const std::string& name)
      : root_(std::move(root)), field_(root_->field()->WithName(name)) {}

  const NodePtr& root() const { return root_; }
  const FieldPtr& field() const override { return field_; }
  void CollectUses(std::vector<ColumnUse>& uses) const override { root_->CollectUses(uses); }

  Result<ArrayPtr> Evaluate(const arrow::RecordBatch& stored, const RowSelection& rows,
                            const UnshredOptions& options,
                            std::span<const EncodedColumn> encoded) const override {
    return root_->Evaluate({stored, rows, options, encoded});
  }

 private:
  NodePtr root_;
  FieldPtr field_;
};

struct Item {
  NodePtr node;
  std::string name;
};

/// The first item of a name keeps it. Later ones get `_2`, `_3`... unless that is another's.
std::vector<ExpressionPtr> WithUniqueNames(const std::vector<Item>& items) {
  std::set<std::string> taken;
  for (const Item& item : items) taken.insert(item.name);
  std::set<std::string> given;
  std::vector<ExpressionPtr> expressions;
  for (const Item& item : items) {
    std::string name = item.name;
    if (!given.insert(name).second) {
      for (int suffix = 2; !taken.insert(name).second; ++suffix) {
        name = item.name + "_" + std::to_string(suffix);
      }
    }
    expressions.push_back(std::make_shared<NamedNode>(item.node, name));
  }
  return expressions;
}

Result<ConditionPtr> ConditionOf(const Expression& filter) {
  const auto* named = dynamic_cast<const NamedNode*>(&filter);
  if (named == nullptr) return Status::Invalid("a filter must come from ParseFilter()");
  return expr::AsCondition(named->root());
}

}  // namespace

Result<std::vector<ExpressionPtr>> ParseSelect(std::string_view text, const arrow::Schema& schema,
                                               const std::vector<std::string>& hidden) {
  ARROW_ASSIGN_OR_RAISE(const auto list, expr::ParseSelectList(text));
  const Binder binder(text, schema);
  std::vector<Item> items;
  for (const expr::SelectItem& item : list) {
    if (item.value.kind != expr::Syntax::Kind::kStar) {
      ARROW_ASSIGN_OR_RAISE(NodePtr node, binder.Bind(item.value));
      items.push_back({std::move(node), item.alias.value_or(binder.NameOf(item.value))});
      continue;
    }
    for (const FieldPtr& column : schema.fields()) {
      if (std::ranges::find(hidden, column->name()) != hidden.end()) continue;
      items.push_back({expr::MakeColumn(column), column->name()});
    }
  }
  return WithUniqueNames(items);
}

Result<ExpressionPtr> ParseFilter(std::string_view text, const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(const expr::Syntax syntax, expr::ParseExpression(text));
  const Binder binder(text, schema);
  ARROW_ASSIGN_OR_RAISE(const ConditionPtr condition, binder.BindCondition(syntax));
  return std::make_shared<NamedNode>(condition, binder.NameOf(syntax));
}

Result<RowSelection> ApplyFilter(const Expression& filter, const arrow::RecordBatch& stored,
                                 const RowSelection& rows, const UnshredOptions& options,
                                 std::span<const EncodedColumn> encoded) {
  ARROW_ASSIGN_OR_RAISE(const ConditionPtr condition, ConditionOf(filter));
  return condition->Select({stored, rows, options, encoded});
}

bool MayMatch(const Expression& filter, const Statistics& statistics) {
  const auto condition = ConditionOf(filter);
  return !condition.ok() || (*condition)->PossibleIn(statistics).may_be_true;
}

}  // namespace varlake
