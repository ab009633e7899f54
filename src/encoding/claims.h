#pragma once

#include <cstdint>

#include "varlake/encoding/flat.h"

// Checks on what the functions that make lazy arrays are given. `what` is a plural: "run ends".

namespace varlake::lazy {

/// That `length` is not negative, and that `offset + length` does not wrap.
Status CheckWindow(uint64_t offset, int64_t length);

Status CheckPresent(const LazyArrayPtr& child, const char* what);
Status CheckLength(const LazyArrayPtr& child, int64_t length, const char* what);
Status CheckIntegers(const LazyArrayPtr& child, const char* what);
/// Null passes.
Status CheckValidity(const LazyArrayPtr& validity, int64_t length);

/// `child`, which must be of `type` or the same text or bytes in another layout.
Made OfType(const TypePtr& type, LazyArrayPtr child, const char* what);

/// One row of `type`, by the rules of Constant().
Result<ArrayPtr> RowOfScalar(const TypePtr& type, const ScalarPtr& value, const char* what);

Result<Int128> IntegerOf(const ScalarPtr& value, const char* what);
bool Fits(Int128 value, const arrow::DataType& integer_type);

/// Empty for null.
BufferPtr OrEmpty(BufferPtr buffer);

}  // namespace varlake::lazy
