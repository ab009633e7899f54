#pragma once

#include <cstdint>
#include <optional>

#include "varlake/variant/value.h"

// What `day(PATH)` makes of a value.

namespace varlake {

struct Day {
  /// In UTC.
  int64_t since_1970 = 0;
  /// It is of a number such as 20240301, which counts as time since 1970 all the same: a guess
  /// would scatter real times of that size.
  bool is_doubtful = false;
};

/// Of a time in any usual form.
std::optional<Day> DayOf(VariantValue time);

}  // namespace varlake
