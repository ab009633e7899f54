#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/expr/planned_file.h"
#include "varlake/file_format.h"
#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"

namespace varlake {

/// What a file is to be good at, besides scans.
struct ExpectedReads {
  bool narrow_ranges = false;
  /// Searched for single values.
  std::vector<std::string> key_columns;
};

/// `layouts` has an entry for every Variant of `schema`.
Result<std::unique_ptr<PlannedFile>> PlanFile(FileFormat format,
                                              std::shared_ptr<arrow::Schema> schema,
                                              Layouts layouts, const ExpectedReads& reads = {});

}  // namespace varlake
