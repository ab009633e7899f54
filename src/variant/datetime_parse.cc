#include <chrono>
#include <utility>

#include "varlake/util/bytes.h"
#include "varlake/variant/calendar.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/text_scan.h"
#include "varlake/variant/time_zone.h"

namespace varlake {
namespace {

using text_scan::IsDigit;
using text_scan::SaturatedValue;
using text_scan::Take;
using text_scan::TakeDigits;
using text_scan::Trim;

constexpr int kNoNumber = -1;

/// Exactly two digits.
int TakePair(std::string_view& text) {
  if (text.size() < 2 || !IsDigit(text[0]) || !IsDigit(text[1])) return kNoNumber;
  const int value = (text[0] - '0') * 10 + (text[1] - '0');
  text.remove_prefix(2);
  return value;
}

int TakePairAfter(std::string_view& text, char separator) {
  return Take(text, separator) ? TakePair(text) : kNoNumber;
}

int TakeOneOrTwoDigits(std::string_view& text) {
  const std::string_view digits = TakeDigits(text);
  return digits.empty() || digits.size() > 2 ? kNoNumber : static_cast<int>(SaturatedValue(digits));
}

bool InRange(int value, int limit) { return value >= 0 && value < limit; }

Converted<int64_t> FractionToMicros(std::string_view digits) {
  int64_t micros = 0;
  for (size_t i = 0; i < 6; ++i) micros = micros * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return {micros, digits.find_first_not_of('0', 6) == std::string_view::npos};
}

std::optional<int64_t> TakeIsoDate(std::string_view& text) {
  const int century = TakePair(text);
  const int year = TakePair(text);
  const int month = TakePairAfter(text, '-');
  const int day = TakePairAfter(text, '-');
  if (century < 0 || year < 0 || month < 0 || day < 0) return std::nullopt;
  return DaysFromDate(
      {century * 100 + year, static_cast<uint8_t>(month), static_cast<uint8_t>(day)});
}

std::optional<int64_t> TakeIsoTime(std::string_view& text) {
  const int hour = TakePair(text);
  const int minute = TakePairAfter(text, ':');
  if (!InRange(hour, 24) || !InRange(minute, 60)) return std::nullopt;
  int64_t micros = 0;
  if (Take(text, ':')) {
    const int second = TakePair(text);
    if (!InRange(second, 61)) return std::nullopt;
    micros = second * kMicrosPerSecond;
    if (Take(text, '.') || Take(text, ',')) {
      const std::string_view digits = TakeDigits(text);
      if (digits.empty()) return std::nullopt;
      micros += FractionToMicros(digits).value;
    }
  }
  constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
  return (hour * 60 + minute) * kMicrosPerMinute + std::min(micros, kMicrosPerMinute - 1);
}

/// In seconds.
std::optional<int64_t> ParseIsoOffset(std::string_view text) {
  if (text.empty() || text == "Z" || text == "z") return 0;
  const bool negative = Take(text, '-');
  if (!negative && !Take(text, '+')) return std::nullopt;
  const int hours = TakePair(text);
  const int minutes = Take(text, ':') || !text.empty() ? TakePair(text) : 0;
  if (!InRange(hours, 24) || !InRange(minutes, 60) || !text.empty()) return std::nullopt;
  return (hours * 60 + minutes) * (negative ? -60 : 60);
}

/// `[+-]yyyy[-[m]m[-[d]d]]`. Only a whole date may have more after it, following a space or `T`.
std::optional<int64_t> TakeDate(std::string_view& text, size_t max_year_digits) {
  const bool negative = text_scan::TakeSign(text);
  const std::string_view year = TakeDigits(text);
  if (year.size() < 4 || year.size() > max_year_digits) return std::nullopt;
  const int month = Take(text, '-') ? TakeOneOrTwoDigits(text) : 1;
  const bool has_day = Take(text, '-');
  const int day = has_day ? TakeOneOrTwoDigits(text) : 1;
  if (month < 0 || day < 0) return std::nullopt;
  if (!text.empty() && !(has_day && (text[0] == ' ' || text[0] == 'T'))) return std::nullopt;
  return DaysFromDate({SaturatedValue(year) * (negative ? -1 : 1), static_cast<uint8_t>(month),
                       static_cast<uint8_t>(day)});
}

struct WallClock {
  std::optional<int64_t> days;  ///< Nothing for a time alone.
  Converted<int64_t> time{0};
  std::string_view zone;
};

/// `[h]h[:[m]m[:[s]s[.fraction][zone]]]`
std::optional<WallClock> ParseClock(std::optional<int64_t> days, std::string_view text) {
  WallClock clock{.days = days};
  const int hour = TakeOneOrTwoDigits(text);
  const int minute = Take(text, ':') ? TakeOneOrTwoDigits(text) : 0;
  int second = 0;
  if (Take(text, ':')) {
    second = TakeOneOrTwoDigits(text);
    if (Take(text, '.')) clock.time = FractionToMicros(TakeDigits(text));
    clock.zone = Trim(std::exchange(text, {}));
  }
  if (!text.empty() || !InRange(hour, 24) || !InRange(minute, 60) || !InRange(second, 60)) {
    return std::nullopt;
  }
  clock.time.value += ((hour * 60 + minute) * 60 + second) * kMicrosPerSecond;
  return clock;
}

std::optional<WallClock> ParseWallClock(std::string_view text) {
  const bool marked_as_time = text.starts_with('T');
  text = Trim(text);
  if (marked_as_time) return ParseClock(std::nullopt, text.substr(1));
  std::string_view after_digits = text;
  TakeDigits(after_digits);
  if (after_digits.starts_with(':')) return ParseClock(std::nullopt, text);
  const std::optional<int64_t> days = TakeDate(text, 6);
  if (!days) return std::nullopt;
  return text.empty() ? WallClock{.days = days} : ParseClock(days, text.substr(1));
}

std::optional<int64_t> OffsetOn(int64_t days, const WallClock& clock) {
  return ZoneOffset(clock.zone, days * kSecondsPerDay + clock.time.value / kMicrosPerSecond);
}

Conversion<int64_t> ToTimestamp(int64_t days, int64_t micros, bool exact) {
  const Int128 total = Int128{days} * kMicrosPerDay + micros;
  if (total != static_cast<int64_t>(total)) return std::nullopt;
  return {{static_cast<int64_t>(total), exact}};
}

int64_t TodayIn(std::string_view zone) {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const int64_t seconds = now.time_since_epoch().count();
  return FloorDiv(seconds + ZoneOffset(zone, seconds).value_or(0), kSecondsPerDay);
}

}  // namespace

std::optional<int64_t> ParseIsoTimestamp(std::string_view text) {
  const std::optional<int64_t> days = TakeIsoDate(text);
  if (!days || !(Take(text, 'T') || Take(text, ' ') || Take(text, 't'))) return std::nullopt;
  const std::optional<int64_t> time = TakeIsoTime(text);
  const std::optional<int64_t> offset = ParseIsoOffset(text);
  if (!time || !offset) return std::nullopt;
  return *days * kMicrosPerDay + *time - *offset * kMicrosPerSecond;
}

Conversion<int32_t> ParseDate(std::string_view text) {
  text = Trim(text);
  const std::optional<int64_t> days = TakeDate(text, 7);
  if (!days || !std::in_range<int32_t>(*days)) return std::nullopt;
  bool exact = true;
  if (!text.empty()) {
    const std::optional<WallClock> clock = ParseClock(days, text.substr(1));
    exact = clock && clock->time.value == 0 && clock->time.exact && OffsetOn(*days, *clock) == 0;
  }
  return {{static_cast<int32_t>(*days), exact}};
}

Conversion<int64_t> ParseTimestamp(std::string_view text) {
  const std::optional<WallClock> clock = ParseWallClock(text);
  if (!clock) return std::nullopt;
  const int64_t days = clock->days ? *clock->days : TodayIn(clock->zone);
  const std::optional<int64_t> offset = OffsetOn(days, *clock);
  if (!offset) return std::nullopt;
  return ToTimestamp(days, clock->time.value - *offset * kMicrosPerSecond,
                     clock->time.exact && clock->days.has_value());
}

Conversion<int64_t> ParseTimestampNtz(std::string_view text) {
  const std::optional<WallClock> clock = ParseWallClock(text);
  if (!clock || !clock->days) return std::nullopt;
  const std::optional<int64_t> offset = OffsetOn(*clock->days, *clock);
  if (!offset) return std::nullopt;
  return ToTimestamp(*clock->days, clock->time.value, clock->time.exact && *offset == 0);
}

Conversion<int64_t> ParseTime(std::string_view text) {
  text = Trim(text);
  const std::string_view suffix = text.substr(text.size() - std::min<size_t>(text.size(), 2));
  const bool is_pm = text_scan::EqualsIgnoringCase(suffix, "pm");
  const bool twelve_hour = is_pm || text_scan::EqualsIgnoringCase(suffix, "am");
  if (twelve_hour) text.remove_suffix(2);
  const std::optional<WallClock> clock = ParseWallClock(text);
  if (!clock || clock->days || !clock->zone.empty()) return std::nullopt;
  if (!twelve_hour) return clock->time;

  constexpr int64_t kNoon = kMicrosPerDay / 2;
  const int64_t hour = clock->time.value / (3600 * kMicrosPerSecond);
  if (hour < 1 || hour > 12) return std::nullopt;
  return {{clock->time.value % kNoon + (is_pm ? kNoon : 0), clock->time.exact}};
}

}  // namespace varlake
