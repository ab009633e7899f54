#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "varlake/variant/decimal.h"

// What an ordering value means, and what of it a timestamp or a double has no room for.

namespace varlake {

/// The part of a value that its column drops. Among values that the column makes equal, it
/// compares as they do.
struct Remainder {
  double value = 0;
  /// The value has so many digits that even this may not tell it from others.
  bool is_rounded = false;
};

struct OrderingTime {
  int64_t micros = 0;
  Remainder remainder;
};

/// For an ISO 8601 timestamp, also without separators or with a named zone, and if asked for, a
/// date.
std::optional<OrderingTime> ParseOrderingTime(std::string_view text, bool takes_dates);

/// For text that JSON would take as a number without an exponent, of up to 38 digits.
std::optional<Decimal> ParseNumeral(std::string_view text);

/// How far the number is from the shortest decimal that gives the same double.
Remainder RemainderOf(Decimal number);

/// Whether text looks like a time or a number, whose order its bytes need not keep.
bool MayMisorder(std::string_view text);

}  // namespace varlake
