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
std::optional<int64_t> DayOfEpochTime(long double time) {
  if (!(std::abs(time) < 9e18L)) return std::nullopt;
  auto whole = static_cast<int64_t>(time);
  while (std::abs(whole) >= 100'000'000'000) whole = FloorDiv(whole, 1000);
  return FloorDiv(whole, kSecondsPerDay);
}

std::optional<int64_t> DayOfEpochTime(Decimal time) {
  const Int128 whole_part = time.unscaled / kPowersOfTen[time.scale];
  return DayOfEpochTime(static_cast<long double>(whole_part));
}

/// Of 20240301 or 20240301120000, in the years 1000 to 2999.
std::optional<int64_t> DayOfCompactDate(int64_t digits) {
  constexpr int64_t kClock = 1'000'000;
  const int64_t date = digits >= 100 * kClock ? digits / kClock : digits;
  const int64_t clock = date != digits ? digits % kClock : 0;
  if (date < 1000'00'00 || date >= 3000'00'00) return std::nullopt;
  if (clock / 100'00 > 23 || clock / 100 % 100 > 59 || clock % 100 > 60) return std::nullopt;
  const auto day = std::chrono::year(static_cast<int>(date / 100'00)) /
                   static_cast<int>(date / 100 % 100) / static_cast<int>(date % 100);
  if (!day.ok()) return std::nullopt;
  return std::chrono::sys_days(day).time_since_epoch().count();
}

std::optional<int64_t> DayOfText(std::string_view text) {
  if (const std::optional<OrderingTime> time = ParseOrderingTime(text, /*takes_dates=*/true)) {
    return FloorDiv(time->micros, kMicrosPerDay);
  }
  const std::optional<Decimal> number = ParseNumeral(text);
  if (!number) return std::nullopt;
  // Eight digits that are no date are more likely a wrong one than a time in 1970.
  constexpr size_t kDateDigits = 8;
  constexpr size_t kTimestampDigits = 14;
  if (number->scale == 0 && (text.size() == kDateDigits || text.size() == kTimestampDigits)) {
    return DayOfCompactDate(static_cast<int64_t>(number->unscaled));
  }
  // So are fewer, such as a year or a month.
  return text.size() > kDateDigits ? DayOfEpochTime(*number) : std::nullopt;
}

}  // namespace

std::optional<int64_t> DayOf(VariantValue time) {
  const VariantType type = time.type();
  if (type == VariantType::kString) return DayOfText(time.AsBytes());
  if (IsInteger(type)) return DayOfEpochTime(static_cast<long double>(time.AsInt()));
  if (IsDecimal(type)) return DayOfEpochTime(time.AsDecimal());
  if (type == VariantType::kDouble) return DayOfEpochTime(time.AsDouble());
  const auto date = CastToDate(time);
  return date ? std::optional<int64_t>(date->value) : std::nullopt;
}

bool LooksLikeCompactDate(VariantValue time) {
  return IsInteger(time.type()) && DayOfCompactDate(time.AsInt()).has_value();
}

}  // namespace varlake
