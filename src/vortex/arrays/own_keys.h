#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

namespace varlake::vortex {

/// A constant Variant inside a shredded one has keys of its own, so its group comes with a
/// `metadata` beside its `value`. This moves those keys into the metadata of the rows of
/// `variants`, and leaves the groups as Parquet has them.
Result<std::shared_ptr<arrow::Array>> AdoptOwnKeys(const std::shared_ptr<arrow::Array>& variants);

}  // namespace varlake::vortex
