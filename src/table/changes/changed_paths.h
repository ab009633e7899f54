#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

namespace varlake {

/// For each pair of rows, the deepest paths at which they differ, spelled as in expressions:
/// `s.n`, `a[2]`, `m["k"]`, `s.inner:user.name`. Empty where either row is NULL.
///
/// Both arrays have one type, with Variants unshredded. Values are compared, not encodings. An
/// array whose length differs is one path.
Result<std::shared_ptr<arrow::ListArray>> ChangedPaths(
    const std::shared_ptr<arrow::StructArray>& before,
    const std::shared_ptr<arrow::StructArray>& after);

}  // namespace varlake
