#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

namespace varlake::python {

/// Unshredded Variants or lists of them, as SQL gets the values of a path: with exact numbers, and
/// with NULL for JSON's null, which DuckDB would otherwise count, join on and take for the largest.
Result<std::shared_ptr<arrow::Array>> ForSql(std::shared_ptr<arrow::Array> variants);

}  // namespace varlake::python
