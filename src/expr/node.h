#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "varlake/expr/answer_memo.h"
#include "varlake/expr/bounds.h"
#include "varlake/expr/cells.h"
#include "varlake/expr/column_use.h"
#include "varlake/expr/compare.h"
#include "varlake/expr/statistics.h"
#include "varlake/expr/stored_batch.h"
#include "varlake/util/error.h"
#include "varlake/util/row_selection.h"
#include "varlake/variant_options.h"

namespace varlake::expr {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using FieldPtr = std::shared_ptr<arrow::Field>;

/// The arguments of Expression::Evaluate().
struct Input {
  const arrow::RecordBatch& stored;
  RowSelection rows;
  const UnshredOptions& options;
  std::span<const EncodedColumn> encoded;

  Input With(RowSelection fewer_rows) const {
    return {stored, std::move(fewer_rows), options, encoded};
  }

  /// Names the `i`th selected row in an error.
  Status AtRow(int64_t i, const Status& status) const {
    return WithContext(status, "row ", rows.first_row() + rows[i]);
  }
};

class Node;
using NodePtr = std::shared_ptr<const Node>;

/// One typed operation in an expression's tree.
class Node {
 public:
  /// Only the type of `field` matters, and whether it is a Variant.
  explicit Node(FieldPtr field, std::vector<NodePtr> operands = {})
      : field_(std::move(field)), type_(CellTypeOf(*field_)), operands_(std::move(operands)) {}
  virtual ~Node() = default;

  const FieldPtr& field() const { return field_; }
  CellType type() const { return type_; }
  const std::vector<NodePtr>& operands() const { return operands_; }

  /// One result per selected row.
  virtual Result<ArrayPtr> Evaluate(const Input& input) const = 0;
  Result<Cells> EvaluateCells(const Input& input) const;

  /// As EvaluateCells(), except that Variants which are all of one type may come as that type.
  virtual Result<Cells> EvaluateToCompare(const Input& input) const { return EvaluateCells(input); }

  virtual void CollectUses(std::vector<ColumnUse>& uses) const;
  virtual Bounds BoundsIn(const Statistics& /*statistics*/) const { return {}; }

  /// The one row of a literal. Null for any other node.
  virtual const Cells* literal() const { return nullptr; }

 private:
  FieldPtr field_;
  CellType type_;
  std::vector<NodePtr> operands_;
};

/// A boolean node that can also filter and be tested against statistics.
class Condition : public Node {
 public:
  explicit Condition(std::vector<NodePtr> operands);

  /// One that reads a single column is tested on that column's encoding: once for each dictionary
  /// entry, run, patch or fill.
  Result<Truths> Test(const Input& input) const;
  virtual Possible PossibleIn(const Statistics& statistics) const = 0;

  /// The rows for which it is true.
  virtual Result<RowSelection> Select(const Input& input) const;

  Result<ArrayPtr> Evaluate(const Input& input) const final;

 private:
  virtual Result<Truths> TestEachRow(const Input& input) const = 0;

  /// Its value for all rows of the batch, if an encoding makes that cheap, or else null. An error
  /// from it may belong to a value that no selected row has, and is settled by TestEachRow().
  LazyArrayPtr OnEncoded(const Input& input) const;

  std::vector<ColumnUse> uses_;
  mutable AnswerMemo memo_;
};

using ConditionPtr = std::shared_ptr<const Condition>;

/// From the first row of `value`.
Result<NodePtr> MakeLiteral(FieldPtr field, ArrayPtr value);

/// Evaluates a node whose operands are all literals, and leaves any other as it is.
Result<NodePtr> FoldConstants(NodePtr node);

/// Takes rows of `values`; a negative one gives NULL.
Result<ArrayPtr> TakeOrNull(const arrow::Array& values, const std::vector<int64_t>& rows);

}  // namespace varlake::expr
