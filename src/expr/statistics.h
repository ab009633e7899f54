#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/expr/column_use.h"

namespace varlake {

/// What is certain about the values of a column or path in some rows. The default is nothing.
struct ValueRange {
  /// Bounds, not always attained, on every value that is not NULL, missing or NaN. They have the
  /// stored column's type, and for a Variant path are set only if no residual holds a value.
  std::shared_ptr<arrow::Scalar> min;
  std::shared_ptr<arrow::Scalar> max;
  /// For a path, these speak of missing values, which read as SQL NULL.
  bool all_null = false;
  bool none_null = false;
};

/// A run of stored rows, such as a row group, that a filter may be able to skip.
class Statistics {
 public:
  virtual ~Statistics() = default;
  virtual ValueRange RangeOf(const ColumnUse& use) const = 0;
};

}  // namespace varlake
