#pragma once

#include <cstdint>

#include "varlake/encoding/flat.h"

namespace varlake::lazy {

/// The codes, with 0 under any NULL if that is needed to bring all below `count`. Invalid if
/// another code is not.
Result<ArrayPtr> CheckedCodes(ArrayPtr codes, int64_t count);

/// `values[codes[i]]`, or NULL if the code is. The codes are checked ones, of any integer type.
Result<ArrayPtr> Gather(const arrow::Array& values, const arrow::Array& codes);

}  // namespace varlake::lazy
