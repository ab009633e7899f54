#pragma once

#include <cstdint>

#include "varlake/variant/converted.h"
#include "varlake/variant/value.h"

// Spark's casts of one Variant value, in UTC. Numbers and timestamps convert as seconds. Variant
// null and containers convert to nothing; WriteText() is the cast to string.

namespace varlake {

Conversion<bool> CastToBoolean(VariantValue value);

/// Truncates. The caller checks the range of a narrower type.
Conversion<int64_t> CastToInteger(VariantValue value);

/// For float and double. Choosing the closest value to a fraction counts as exact; changing an
/// integer, or leaving the type's range, does not.
template <typename Float>
Conversion<Float> CastToFloating(VariantValue value);

/// The unscaled value, rounded half up.
Conversion<Int128> CastToDecimal(VariantValue value, int precision, int scale);

Conversion<int32_t> CastToDate(VariantValue value);
Conversion<int64_t> CastToTime(VariantValue value);
Conversion<int64_t> CastToTimestamp(VariantValue value);
Conversion<int64_t> CastToTimestampNtz(VariantValue value);

}  // namespace varlake
