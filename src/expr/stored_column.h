#pragma once

#include <string>
#include <vector>

#include "varlake/expr/node.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/path.h"

namespace varlake::expr {

/// A column, a struct member below it, or a path in either, read straight from the stored batch.
class StoredColumn final : public Node {
 public:
  /// All of a column or member that is not itself a Variant.
  StoredColumn(std::vector<std::string> column, FieldPtr field);
  /// A path, which may be empty, in a Variant.
  StoredColumn(ColumnUse use, FieldPtr target, CastMode mode);

  const ColumnUse& use() const { return use_; }
  bool in_variant() const { return in_variant_; }

  Result<ArrayPtr> Evaluate(const Input& input) const override;
  Result<Cells> EvaluateToCompare(const Input& input) const override;
  void CollectUses(std::vector<ColumnUse>& uses) const override;
  Bounds BoundsIn(const Statistics& statistics) const override;

 private:
  /// The stored array, or null if it is absent, and the rows in which no struct above it is NULL.
  struct Located {
    ArrayPtr array;
    RowSelection rows;
    /// How much of the path the reader has followed already.
    size_t steps_taken = 0;
  };

  Result<Located> Locate(const Input& input) const;
  Result<ArrayPtr> Read(const Located& located, const FieldPtr& target, const Input& input) const;
  std::string DottedName() const;

  ColumnUse use_;
  bool in_variant_ = false;
  CastMode mode_ = CastMode::kStrict;
};

}  // namespace varlake::expr
