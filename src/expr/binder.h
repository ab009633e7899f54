#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <string_view>
#include <vector>

#include "varlake/expr/node.h"
#include "varlake/expr/syntax.h"

namespace varlake::expr {

/// Gives syntax its meaning over a schema. Errors are usage errors that point into `source`.
class Binder {
 public:
  /// Both must outlive the binder.
  Binder(std::string_view source, const arrow::Schema& schema) : source_(source), schema_(schema) {}

  Result<NodePtr> Bind(const Syntax& syntax) const;
  Result<ConditionPtr> BindCondition(const Syntax& syntax) const;

  /// For an item without an alias: its column or last field, or else its text.
  std::string NameOf(const Syntax& syntax) const;

 private:
  Result<NodePtr> Combine(const Syntax& syntax, std::vector<NodePtr> operands) const;
  Result<NodePtr> Column(const std::string& name) const;
  Result<NodePtr> Logic(const Syntax& syntax, const std::vector<NodePtr>& operands) const;
  Result<NodePtr> Comparison(const Syntax& syntax, std::vector<NodePtr> operands) const;

  template <typename T>
  Result<T> At(const Syntax& syntax, Result<T> result) const;

  std::string_view source_;
  const arrow::Schema& schema_;
};

}  // namespace varlake::expr
