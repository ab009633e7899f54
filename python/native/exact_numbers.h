#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake::python {

/// Appends the Variant decimal that has the double's shortest digits, or if there is none, the
/// double.
void WriteAsDecimal(ByteBuffer& out, double number);

/// Unshredded Variants or lists of them, with those that are doubles or floats as decimals where
/// they fit. DuckDB sorts and groups integers with decimals by value, but keeps doubles apart from
/// both.
Result<std::shared_ptr<arrow::Array>> WithExactNumbers(std::shared_ptr<arrow::Array> variants);

}  // namespace varlake::python
