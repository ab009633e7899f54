#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

namespace varlake {

/// A column of scalars as the type that its table has since been given, by Hudi's rules for
/// schema evolution, or just in another Arrow form. A value that does not fit is an error; only a
/// float or double may round an integer.
Result<std::shared_ptr<arrow::Array>> Widen(const std::shared_ptr<arrow::Array>& stored,
                                            const std::shared_ptr<arrow::DataType>& declared);

}  // namespace varlake
