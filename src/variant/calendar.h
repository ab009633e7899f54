#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "varlake/variant/datetime.h"

// A date reaches millions of years, but std::chrono's calendar only 32,767. The calendar repeats
// every 400 years, so whole cycles are counted here and the rest is left to std::chrono.

namespace varlake {

inline constexpr int64_t kYearsPerCycle = 400;
inline constexpr int64_t kDaysPerCycle = 146'097;

struct CivilDate {
  int64_t year = 1970;
  uint8_t month = 1;
  uint8_t day = 1;
};

constexpr CivilDate DateFromDays(int64_t days) {
  const std::chrono::year_month_day date =
      std::chrono::sys_days(std::chrono::days(FloorMod(days, kDaysPerCycle)));
  return {static_cast<int>(date.year()) + FloorDiv(days, kDaysPerCycle) * kYearsPerCycle,
          static_cast<uint8_t>(static_cast<unsigned>(date.month())),
          static_cast<uint8_t>(static_cast<unsigned>(date.day()))};
}

/// Nothing if there is no such day.
constexpr std::optional<int64_t> DaysFromDate(CivilDate civil) {
  const std::chrono::year_month_day date(
      std::chrono::year(static_cast<int>(FloorMod(civil.year, kYearsPerCycle))),
      std::chrono::month(civil.month), std::chrono::day(civil.day));
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() +
         FloorDiv(civil.year, kYearsPerCycle) * kDaysPerCycle;
}

}  // namespace varlake
