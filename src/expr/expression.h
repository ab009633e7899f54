#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/expr/column_use.h"
#include "varlake/expr/statistics.h"
#include "varlake/expr/stored_batch.h"
#include "varlake/util/error.h"
#include "varlake/util/row_selection.h"
#include "varlake/variant_options.h"

namespace varlake {

/// A typed expression over the columns of a schema. Immutable, and so safe to share.
class Expression {
 public:
  virtual ~Expression() = default;

  /// The result's name and type. Variants in it are unshredded.
  virtual const std::shared_ptr<arrow::Field>& field() const = 0;

  /// Adds what Evaluate() reads.
  virtual void CollectUses(std::vector<ColumnUse>& uses) const = 0;

  /// One result per selected row; no other row can cause an error.
  ///
  /// `stored` is as one file holds it: columns are found by name, Variants have that file's layout,
  /// all may be pruned to the uses, and a column or struct member that is absent is NULL. Columns
  /// in `encoded` count as stored too.
  virtual Result<std::shared_ptr<arrow::Array>> Evaluate(
      const arrow::RecordBatch& stored, const RowSelection& rows, const UnshredOptions& options,
      std::span<const EncodedColumn> encoded = {}) const = 0;
};

using ExpressionPtr = std::shared_ptr<const Expression>;

/// Parses a list such as `*, data:a.b::bigint as b`. `*` stands for the columns that are not named
/// in `hidden`. Errors are usage errors that point at the place.
Result<std::vector<ExpressionPtr>> ParseSelect(std::string_view text, const arrow::Schema& schema,
                                               const std::vector<std::string>& hidden = {});

/// Parses one boolean expression.
Result<ExpressionPtr> ParseFilter(std::string_view text, const arrow::Schema& schema);

/// The selected rows for which a filter is true.
Result<RowSelection> ApplyFilter(const Expression& filter, const arrow::RecordBatch& stored,
                                 const RowSelection& rows, const UnshredOptions& options,
                                 std::span<const EncodedColumn> encoded = {});

/// False only if the statistics prove that the filter is true for no row.
bool MayMatch(const Expression& filter, const Statistics& statistics);

}  // namespace varlake
