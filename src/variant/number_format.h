#pragma once

#include <charconv>
#include <cstdint>

#include "varlake/util/byte_buffer.h"
#include "varlake/variant/decimal.h"

// Appends numbers as text, the way Spark prints them.

namespace varlake {

inline void FormatInteger(ByteBuffer& out, int64_t value) {
  constexpr size_t kLongest = 20;
  char* start = out.Extend(kLongest);
  out.Truncate(std::to_chars(start, start + kLongest, value).ptr - out.data());
}

/// With no exponent and every digit of its scale, which is 0 to 38: `1.50`.
void FormatDecimal(ByteBuffer& out, Decimal value);

/// As Java does: the shortest digits that read back, plain from 0.001 up to 10^7. `1.0`, `1.0E-4`,
/// `NaN`, `-Infinity`.
void FormatDouble(ByteBuffer& out, double value);
void FormatFloat(ByteBuffer& out, float value);

}  // namespace varlake
