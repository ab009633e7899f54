#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace varlake {

/// Seconds ahead of UTC that a zone's clocks were when they showed `local_seconds`. Where they
/// skipped that time or showed it twice, the offset before the change counts.
///
/// Zones are spelled as in Java: `Z`, `+05:30`, `GMT-8`, `PST`, `Europe/Paris`. An empty one is
/// UTC, and an unknown one gives nothing.
std::optional<int64_t> ZoneOffset(std::string_view zone, int64_t local_seconds);

}  // namespace varlake
