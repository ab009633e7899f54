#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string_view>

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
  /// May be set for text and 64-bit integers, and may read. False only if no value has these bytes.
  std::function<bool(std::string_view)> may_hold;
};

/// A run of stored rows, such as a row group, that a filter may be able to skip.
class Statistics {
 public:
  virtual ~Statistics() = default;
  virtual ValueRange RangeOf(const ColumnUse& use) const = 0;
};

}  // namespace varlake
