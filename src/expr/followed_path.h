#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <memory>

#include "varlake/expr/column_use.h"

namespace varlake {

/// A path that a file's reader has followed through the shredded part of a Variant, so that the
/// structs and lists on the way were never built. It travels as an extra column of the batch.
struct FollowedPath {
  /// The group that was reached, a row for each of the batch's, with the Variant's `metadata` if
  /// there is a residual. NULL where the path is missing. Null if the use was not followed.
  std::shared_ptr<arrow::Array> group;
  size_t steps = 0;

  static FollowedPath Find(const arrow::RecordBatch& stored, const ColumnUse& use);

  /// The field of its column.
  std::shared_ptr<arrow::Field> FieldFor(const ColumnUse& use) const;
};

}  // namespace varlake
