#pragma once

#include <arrow/api.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/assertions.h"
#include "varlake/lazy_encodings.h"

namespace varlake::test {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using lazy::TypePtr;
using Encoding = LazyArray::Encoding;

ArrayPtr Flat(const TypePtr& type, std::string_view json);
LazyArrayPtr Lazy(const TypePtr& type, std::string_view json);
LazyArrayPtr Lazy(const ArrayPtr& array);
lazy::ScalarPtr ScalarOf(const TypePtr& type, std::string_view json);

/// Each number cut to the width of `type`.
ArrayPtr Integers(const TypePtr& type, const std::vector<int64_t>& numbers);

/// Without any kernel. A negative row gives NULL.
ArrayPtr Pick(const arrow::Array& values, const std::vector<int64_t>& rows);

/// FastLanes bit-packing, a bit at a time as the format describes it.
std::string PackSlowly(const std::vector<int64_t>& values, int type_bits, int bit_width);

/// That rows, walks, slices, comparisons, filters and flattening all give `expected`.
void ExpectConforms(const lazy::Made& array, const ArrayPtr& expected);

/// That making the array fails, or else every way to reach `row` does, with `message`.
void ExpectDamaged(const lazy::Made& array, int64_t row, const std::string& message);

}  // namespace varlake::test
