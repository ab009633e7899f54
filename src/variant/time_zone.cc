#include "varlake/variant/time_zone.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>
#include <utility>

#include "varlake/variant/calendar.h"
#include "varlake/variant/text_scan.h"

namespace varlake {
namespace {

using text_scan::SaturatedValue;
using text_scan::TakeDigits;

/// The abbreviations that java.time.ZoneId.SHORT_IDS defines.
constexpr auto kShortIds = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"ACT", "Australia/Darwin"},
     {"AET", "Australia/Sydney"},
     {"AGT", "America/Argentina/Buenos_Aires"},
     {"ART", "Africa/Cairo"},
     {"AST", "America/Anchorage"},
     {"BET", "America/Sao_Paulo"},
     {"BST", "Asia/Dhaka"},
     {"CAT", "Africa/Harare"},
     {"CNT", "America/St_Johns"},
     {"CST", "America/Chicago"},
     {"CTT", "Asia/Shanghai"},
     {"EAT", "Africa/Addis_Ababa"},
     {"ECT", "Europe/Paris"},
     {"EST", "-05:00"},
     {"HST", "-10:00"},
     {"IET", "America/Indiana/Indianapolis"},
     {"IST", "Asia/Kolkata"},
     {"JST", "Asia/Tokyo"},
     {"MIT", "Pacific/Apia"},
     {"MST", "-07:00"},
     {"NET", "Asia/Yerevan"},
     {"NST", "Pacific/Auckland"},
     {"PLT", "Asia/Karachi"},
     {"PNT", "America/Phoenix"},
     {"PRT", "America/Puerto_Rico"},
     {"PST", "America/Los_Angeles"},
     {"SST", "Pacific/Guadalcanal"},
     {"VST", "Asia/Ho_Chi_Minh"}});

/// A sign, then `h`, `hh`, `hhmm`, `hhmmss`, `[h]h:[m]m` or `[h]h:mm:ss`.
std::optional<int64_t> FixedOffset(std::string_view text) {
  const bool negative = text_scan::TakeSign(text);
  std::string_view hours = TakeDigits(text);
  std::string_view minutes;
  std::string_view seconds;
  if (hours.size() == 4 || hours.size() == 6) {
    minutes = hours.substr(2, 2);
    seconds = hours.substr(4);
    hours = hours.substr(0, 2);
  } else if (text_scan::Take(text, ':')) {
    minutes = TakeDigits(text);
    if (minutes.empty() || minutes.size() > 2) return std::nullopt;
    if (minutes.size() == 2 && text_scan::Take(text, ':')) {
      seconds = TakeDigits(text);
      if (seconds.size() != 2) return std::nullopt;
    }
  }
  const int64_t offset =
      SaturatedValue(hours) * 3600 + SaturatedValue(minutes) * 60 + SaturatedValue(seconds);
  if (!text.empty() || hours.empty() || hours.size() > 2 || SaturatedValue(minutes) > 59 ||
      SaturatedValue(seconds) > 59 || offset > 18 * 3600) {
    return std::nullopt;
  }
  return negative ? -offset : offset;
}

std::optional<int64_t> RegionOffset(std::string_view name, int64_t local_seconds) {
  // A cycle away from 1970 a zone's rules only repeat, so std::chrono's years are enough.
  constexpr int64_t kCycle = kDaysPerCycle * kSecondsPerDay;
  const std::chrono::seconds time(local_seconds > kCycle ? kCycle + local_seconds % kCycle
                                                         : std::max(local_seconds, -kCycle));
  try {
    const std::chrono::time_zone* zone = std::chrono::locate_zone(name);
    return zone->get_info(std::chrono::local_seconds(time)).first.offset.count();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

bool StartsWithSign(std::string_view text) {
  return text.starts_with('+') || text.starts_with('-');
}

}  // namespace

std::optional<int64_t> ZoneOffset(std::string_view zone, int64_t local_seconds) {
  if (zone == "Z") return 0;
  for (const std::string_view prefix : {"", "UTC", "GMT", "UT"}) {
    if (!zone.starts_with(prefix)) continue;
    const std::string_view offset = zone.substr(prefix.size());
    if (StartsWithSign(offset)) return FixedOffset(offset);
    if (offset.empty()) return 0;
  }
  for (const auto& [id, meaning] : kShortIds) {
    if (zone == id) return ZoneOffset(meaning, local_seconds);
  }
  return RegionOffset(zone, local_seconds);
}

}  // namespace varlake
