#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "varlake/util/error.h"
#include "varlake/variant/cast.h"

// Shortcuts for casting a whole typed_value column. They hold no rule of their own: a value whose
// result is not plain to see is left to the VariantCaster.

namespace varlake {

struct BulkCastResult {
  /// Shares the input's buffers if the types agree.
  std::shared_ptr<arrow::Array> values;
  /// Rows, ascending, at which `values` is meaningless.
  std::vector<int32_t> left_out;
};

using BulkCast = Result<BulkCastResult> (*)(const std::shared_ptr<arrow::Array>& typed,
                                            const std::shared_ptr<arrow::DataType>& target);

/// Null if there is no shortcut between these types.
BulkCast FindBulkCast(const arrow::DataType& typed, const arrow::DataType& target, CastMode mode);

}  // namespace varlake
