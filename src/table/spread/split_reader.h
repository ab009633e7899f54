#pragma once

#include <arrow/record_batch.h>

#include <memory>
#include <string>

#include "varlake/table.h"
#include "varlake/table/spread/split.h"

namespace varlake {

struct SplitOptions {
  /// A condition on the wanted columns.
  std::string where;
  /// Whether a wanted name finds a stored one that differs in the case of ASCII letters.
  bool ignore_case = false;
  UnshredOptions unshred;
  /// A thread reads ahead. Only the memory limit counts.
  Resources resources;
};

/// Reads a range of a split in the types of `wanted`; see wanted_columns.h.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadSplit(const Split& split, SplitRange range,
                                                            const arrow::Schema& wanted,
                                                            const SplitOptions& options);

}  // namespace varlake
