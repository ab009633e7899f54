#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>

#include "varlake/util/error.h"

namespace varlake {

struct RowDifference {
  /// `data:a.b is 1 here, and 2 in the table`
  std::string text;
  /// How many paths differ.
  int64_t paths = 0;
};

/// Compares two batches of one row in `columns`, which both have.
Result<RowDifference> DescribeDifference(const arrow::RecordBatch& given,
                                         const arrow::RecordBatch& stored,
                                         const std::shared_ptr<arrow::Schema>& columns);

}  // namespace varlake
