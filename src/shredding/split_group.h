#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"

namespace varlake {

/// One `value` and `typed_value` pair of a shredded batch. Most such columns are sparse, so each is
/// just its values, and the ascending slots that they fill. Bytes are borrowed.
struct SplitGroup {
  /// Null if there is no `typed_value`.
  std::shared_ptr<arrow::DataType> typed_type;
  /// The slots: rows at the top, and beneath a list its elements.
  int64_t length = 0;

  std::vector<int32_t> residual_slots;
  std::vector<std::string_view> residuals;

  std::vector<int32_t> typed_slots;
  /// For strings and binary.
  std::vector<std::string_view> texts;
  /// For other scalars: as Arrow stores them, but with a boolean as one byte.
  ByteBuffer numbers;
  /// For lists: where the elements of each end.
  std::vector<int32_t> list_ends;
  /// An object's fields, or a list's elements.
  std::vector<const SplitGroup*> children;
};

}  // namespace varlake
