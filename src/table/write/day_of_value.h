#pragma once

#include <cstdint>
#include <optional>

#include "varlake/variant/value.h"

// What `day(PATH)` makes of a value.

namespace varlake {

/// Days since 1970 in UTC, of a time in any usual form.
std::optional<int64_t> DayOf(VariantValue time);

/// For an integer such as 20240301, which DayOf() takes for time since 1970 all the same: a guess
/// would scatter real times of that size.
bool LooksLikeCompactDate(VariantValue time);

}  // namespace varlake
