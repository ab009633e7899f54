#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/util/error.h"

namespace varlake {

/// A column of doubles that a table gains when its last ordering value is finer than the column for
/// that. It breaks ties when Varlake writes, and NULL in it is 0. Readers need not know it, since
/// the row that lost such a tie is never the later one in storage.
inline constexpr const char* kRemainderColumn = "_varlake_remainder";

/// Each row's ordering values as one string of bytes that compares as they do, left to right, with
/// NULL first. With no columns the strings are empty, so that all rows tie.
Result<std::shared_ptr<arrow::BinaryArray>> EncodeOrdering(const arrow::ArrayVector& columns,
                                                           int64_t rows);

}  // namespace varlake
