#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/expr/planned_file.h"
#include "varlake/shredding/layout.h"

namespace varlake::vortex {

/// `layouts` has an entry for every Variant of `schema`.
Result<std::unique_ptr<PlannedFile>> PlanFile(std::shared_ptr<arrow::Schema> schema,
                                              Layouts layouts);

}  // namespace varlake::vortex
