#include "varlake/table/write/day_of_value.h"

#include <chrono>
#include <cmath>

#include "varlake/table/write/ordering_values.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/scalar_cast.h"

namespace varlake {
namespace {

/// The unit follows from the size: up to 10^11 is seconds, which reach the year 5138, and each
/// further factor of 1,000 the next finer unit.
std::optional<int64_t> DayOfEpochTime(Int128 time) {
  constexpr int64_t kMost = 9'000'000'000'000'000'000;
  if (time <= -kMost || time >= kMost) return std::nullopt;
  auto whole = static_cast<int64_t>(time);
  while (std::abs(whole) >= 100'000'000'000) whole = FloorDiv(whole, 1000);
  return FloorDiv(whole, kSecondsPerDay);
}

Int128 WholePart(Decimal number) { return number.unscaled / kPowersOfTen[number.scale]; }

/// Of 20240301, which may go on with hours, minutes, seconds and milliseconds.
std::optional<std::chrono::year_month_day> CompactDate(Int128 number) {
  constexpr int kDigitsToSeconds = 14;
  if (number < 1000'00'00 || number >= kPowersOfTen[kDigitsToSeconds + 3]) return std::nullopt;
  const int count = CountDigits(number);
  if (count != kDigitsToSeconds + 3 && (count > kDigitsToSeconds || count % 2 != 0)) {
    return std::nullopt;
  }
  const auto digits = static_cast<int64_t>(
      count > kDigitsToSeconds ? number / 1000 : number * kPowersOfTen[kDigitsToSeconds - count]);
  const auto date = static_cast<int>(digits / 100'00'00);
  const int64_t clock = digits % 100'00'00;
  if (clock / 100'00 > 23 || clock / 100 % 100 > 59 || clock % 100 > 60) return std::nullopt;
  const auto day = std::chrono::year(date / 100'00) / (date / 100 % 100) / (date % 100);
  return day.ok() ? std::optional(day) : std::nullopt;
}

/// The whole part of a number, or of one in text.
std::optional<Int128> WholeNumberOf(VariantValue time) {
  if (IsInteger(time.type())) return time.AsInt();
  if (IsDecimal(time.type())) return WholePart(time.AsDecimal());
  if (time.type() == VariantType::kDouble && std::abs(time.AsDouble()) < 9e18) {
    return static_cast<int64_t>(time.AsDouble());
  }
  if (time.type() != VariantType::kString) return std::nullopt;
  const std::optional<Decimal> number = ParseNumeral(time.AsBytes());
  return number ? std::optional(WholePart(*number)) : std::nullopt;
}

/// Times of our age have 10 digits as seconds, and three more for each finer unit.
bool IsEpochTime(VariantValue time, Int128 whole) {
  if (time.type() != VariantType::kString) return true;
  const int digits = CountDigits(whole);
  return whole > 0 && digits >= 10 && digits % 3 == 1;
}

}  // namespace

std::optional<Day> DayOf(VariantValue time) {
  if (const std::optional<Int128> whole = WholeNumberOf(time)) {
    const auto date = CompactDate(*whole);
    if (!IsEpochTime(time, *whole)) {
      if (!date) return std::nullopt;
      return Day{std::chrono::sys_days(*date).time_since_epoch().count()};
    }
    const std::optional<int64_t> day = DayOfEpochTime(*whole);
    if (!day) return std::nullopt;
    const int century = date ? int{date->year()} / 100 : 0;
    return Day{*day, /*is_doubtful=*/century == 19 || century == 20};
  }
  if (time.type() == VariantType::kString) {
    const auto parsed = ParseOrderingTime(time.AsBytes(), /*takes_dates=*/true);
    return parsed ? std::optional(Day{FloorDiv(parsed->micros, kMicrosPerDay)}) : std::nullopt;
  }
  const auto date = CastToDate(time);
  return date ? std::optional(Day{date->value}) : std::nullopt;
}

}  // namespace varlake
