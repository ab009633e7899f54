#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/expr/planned_file.h"
#include "varlake/shredding/layout.h"

namespace varlake::vortex {

/// In levels of a document. The Rust reference cannot read more.
inline constexpr int kDeepestShredding = 24;

/// `layouts` has an entry for every Variant of `schema`.
Result<std::unique_ptr<PlannedFile>> PlanFile(std::shared_ptr<arrow::Schema> schema,
                                              Layouts layouts);

}  // namespace varlake::vortex
