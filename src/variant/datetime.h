#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "varlake/util/byte_buffer.h"
#include "varlake/variant/converted.h"

// Dates are days, and timestamps microseconds, since 1970-01-01 in the proleptic Gregorian
// calendar. Times are microseconds since midnight.

namespace varlake {

inline constexpr int64_t kNanosPerMicro = 1000;
inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kMicrosPerDay = kSecondsPerDay * kMicrosPerSecond;

/// Division that rounds down, so that times before 1970 fall on the right day. `unit` is positive.
constexpr int64_t FloorDiv(int64_t value, int64_t unit) {
  return value / unit - int64_t{value % unit < 0};
}
constexpr int64_t FloorMod(int64_t value, int64_t unit) {
  return value % unit + (value % unit < 0 ? unit : 0);
}

/// `2024-02-29`; outside the years 0 to 9999, `-0001-01-01` and `+12345-01-01`.
std::string FormatDate(int32_t days);
void FormatDate(ByteBuffer& out, int32_t days);

/// `12:34:56.78`, with no trailing zeros in the fraction. The time must be within one day.
void FormatTime(ByteBuffer& out, int64_t micros);

/// `2024-02-29 12:34:56.78`, with no zone.
void FormatTimestamp(ByteBuffer& out, int64_t micros);
void FormatTimestampNanos(ByteBuffer& out, int64_t nanos);

/// UTC microseconds for strict ISO 8601 text: `YYYY-MM-DD`, `T` or a space, `hh:mm`, optional
/// `:ss` and fraction, and an optional `Z`, `+hh`, `+hhmm` or `+hh:mm`. No zone means UTC. Digits
/// beyond microseconds are cut off, and a leap second is the last microsecond of its minute.
std::optional<int64_t> ParseIsoTimestamp(std::string_view text);

// The lenient forms of Spark's casts: `2024`, `2024-2-3`, `2024-02-03 1:02:03.5 Europe/Paris`...
// A result is not exact if it leaves out something that the text says.

/// Ignores whatever follows the day after a space or `T`.
Conversion<int32_t> ParseDate(std::string_view text);

/// In UTC. A time alone is that time today.
Conversion<int64_t> ParseTimestamp(std::string_view text);

/// The wall-clock time as written, whatever its zone.
Conversion<int64_t> ParseTimestampNtz(std::string_view text);

/// With no date or zone, and perhaps `AM` or `PM`.
Conversion<int64_t> ParseTime(std::string_view text);

}  // namespace varlake
