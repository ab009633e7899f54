#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/expr/planned_file.h"
#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"

namespace varlake {

struct ParquetTuning {
  /// Before compression. By default small enough to be still in the cache when it is compressed.
  int64_t page_bytes = int64_t{256} << 10;
  /// Top-level columns that get a Bloom filter, in row groups where neither their order nor a
  /// dictionary helps to find a value.
  std::vector<std::string> searched_columns;
};

/// `layouts` has an entry for every Variant of `schema`.
Result<std::unique_ptr<PlannedFile>> PlanParquetFile(std::shared_ptr<arrow::Schema> schema,
                                                     Layouts layouts, ParquetTuning tuning = {});

}  // namespace varlake
