#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/util/error.h"

namespace varlake {

/// Each row's ordering values as one string of bytes that compares as they do, left to right, with
/// NULL first. With no columns the strings are empty, so that all rows tie.
Result<std::shared_ptr<arrow::BinaryArray>> EncodeOrdering(const arrow::ArrayVector& columns,
                                                           int64_t rows);

}  // namespace varlake
