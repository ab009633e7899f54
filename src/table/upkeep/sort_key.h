#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>
#include <vector>

#include "varlake/expr/expression.h"

namespace varlake {

/// Expressions that rows are sorted by, ascending and with NULL first.
///
/// A Variant sorts by kind (null, boolean, number, string, times, bytes, containers), and within a
/// kind by value. Numbers compare as numbers whatever their type; containers all tie.
class SortKey {
 public:
  /// Errors are usage errors.
  static Result<SortKey> Parse(std::string_view list, const arrow::Schema& schema);

  /// For each row, bytes that compare as it sorts.
  Result<std::shared_ptr<arrow::BinaryArray>> Encode(const arrow::RecordBatch& rows) const;

 private:
  std::vector<ExpressionPtr> expressions_;
};

}  // namespace varlake
