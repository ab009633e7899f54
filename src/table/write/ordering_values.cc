#include "varlake/table/write/ordering_values.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <limits>
#include <string>

#include "varlake/hudi/text.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/number_format.h"
#include "varlake/variant/number_parse.h"

namespace varlake {
namespace {

/// No two decimals of so many digits give the same double.
constexpr int kExactDigits = std::numeric_limits<double>::digits10;
constexpr std::string_view kDigits = "0123456789";
constexpr size_t kDateSize = 10;

double ToDouble(std::string_view text) {
  double value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

double ToDouble(Decimal number) {
  ByteBuffer text;
  FormatDecimal(text, number);
  return ToDouble(text.view());
}

/// In microseconds.
Remainder RemainderOfTime(std::string_view timestamp) {
  constexpr size_t kMicrosDigits = 6;
  constexpr size_t kSecondsAt = 16;
  const size_t point = timestamp.find_first_of(".,", kDateSize);
  std::string_view digits = point != std::string_view::npos ? timestamp.substr(point + 1) : "";
  digits = digits.substr(0, digits.find_first_not_of(kDigits));
  // All of a leap second is stored as the microsecond before it.
  const bool is_leap = timestamp.size() > kSecondsAt && timestamp.substr(kSecondsAt, 3) == ":60";
  if (!is_leap) digits.remove_prefix(std::min(digits.size(), kMicrosDigits));
  digits = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (digits.empty() && !is_leap) return {};
  return {ToDouble((is_leap ? "1." : "0.") + std::string(digits)), digits.size() > kExactDigits};
}

/// As in 20240101T120000+0200.
bool IsCompactTime(std::string_view text) {
  constexpr size_t kCompactDateSize = 8;
  return text.find_first_not_of(kDigits) == kCompactDateSize && text[kCompactDateSize] == 'T' &&
         hudi::IsDigits(text.substr(kCompactDateSize + 1, 2));
}

/// ISO 8601 may leave out the separators of the date or of the time, and the minutes. Nothing if
/// the text is not in such a form.
std::optional<std::string> WithSeparators(std::string_view text) {
  std::string extended;
  if (IsCompactTime(text)) {
    extended = fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6));
    return WithSeparators(extended).value_or(extended);
  }
  constexpr size_t kClockAt = kDateSize + 1;
  if (text.size() < kClockAt + 2 || text[4] != '-' || text[kDateSize] != 'T') return std::nullopt;
  std::string_view rest = text.substr(kClockAt);
  if (rest.size() > 2 && rest[2] == ':') return std::nullopt;
  const std::string_view clock = rest.substr(0, rest.find_first_not_of(kDigits));
  rest.remove_prefix(clock.size());
  if (clock.size() != 2 && clock.size() != 4 && clock.size() != 6) return std::nullopt;
  // A fraction of a minute or an hour is not one of a second.
  if (clock.size() != 6 && (rest.starts_with('.') || rest.starts_with(','))) return std::nullopt;
  extended = std::string(clock) + "0000";
  return fmt::format("{}{}:{}:{}{}", text.substr(0, kClockAt), extended.substr(0, 2),
                     extended.substr(2, 2), extended.substr(4, 2), rest);
}

/// As in 31.01.2024 or 1-31-2024.
bool EndsDateWithYear(std::string_view text) {
  for (int field = 0; field < 2; ++field) {
    const size_t size = text.find_first_not_of(kDigits);
    if (size == 0 || size > 2 || (text[size] != '.' && text[size] != '-')) return false;
    text.remove_prefix(size + 1);
  }
  return std::min(text.find_first_not_of(kDigits), text.size()) == 4;
}

}  // namespace

std::optional<OrderingTime> ParseOrderingTime(std::string_view text, bool takes_dates) {
  if (text.size() < kDateSize) return std::nullopt;
  if (const auto extended = WithSeparators(text)) return ParseOrderingTime(*extended, takes_dates);
  if (text[4] != '-') return std::nullopt;
  if (text.size() == kDateSize) {
    const auto midnight =
        takes_dates ? ParseIsoTimestamp(std::string(text) + "T00:00") : std::nullopt;
    return midnight ? std::optional(OrderingTime{*midnight}) : std::nullopt;
  }
  // Java names the zone after the offset.
  std::optional<int64_t> micros = ParseIsoTimestamp(text.substr(0, text.find('[')));
  if (!micros && text.find(':') != std::string_view::npos) {
    if (const Conversion<int64_t> lenient = ParseTimestamp(text)) micros = lenient->value;
  }
  if (!micros) return std::nullopt;
  return OrderingTime{*micros, RemainderOfTime(text)};
}

std::optional<Decimal> ParseNumeral(std::string_view text) {
  const std::string_view magnitude = text.substr(text.starts_with('-') ? 1 : 0);
  const std::string_view whole = magnitude.substr(0, magnitude.find('.'));
  if (!hudi::IsDigits(whole) || (whole.size() > 1 && whole[0] == '0')) return std::nullopt;
  const bool has_point = whole.size() != magnitude.size();
  const std::string_view fraction = has_point ? magnitude.substr(whole.size() + 1) : "";
  if ((has_point && !hudi::IsDigits(fraction)) || fraction.size() > kMaxDecimalDigits) {
    return std::nullopt;
  }
  const auto scale = static_cast<int>(fraction.size());
  const Conversion<Int128> unscaled = ParseDecimal(text, kMaxDecimalDigits, scale);
  return unscaled ? std::optional(Decimal{unscaled->value, scale}) : std::nullopt;
}

Remainder RemainderOf(Decimal number) {
  if (FitsDigits(number.unscaled, kExactDigits)) return {};
  number = WithoutTrailingZeros(number);
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), ToDouble(number), std::chars_format::scientific).ptr;
  const Conversion<Int128> shortest =
      ParseDecimal({text.cbegin(), end}, kMaxDecimalDigits, number.scale);
  if (!shortest) return {.is_rounded = true};
  return {ToDouble(Decimal{number.unscaled - shortest->value, number.scale}),
          !FitsDigits(number.unscaled, 2 * kExactDigits)};
}

bool MayMisorder(std::string_view text) {
  if (hudi::IsDigits(text)) return text[0] != '0';
  if (IsCompactTime(text) || EndsDateWithYear(text)) return true;
  // As in 20:19, 12/31 or 2024/01. Longer runs of digits are counters, usually of one width.
  constexpr size_t kYearDigits = 4;
  const size_t mark = text.find_first_of(":/");
  if (mark == std::string_view::npos || !hudi::IsDigits(text.substr(mark + 1, 1))) return false;
  const std::string_view before = text.substr(0, mark);
  const std::string_view field = before.substr(before.find_last_of(" T") + 1);
  return hudi::IsDigits(field) && field.size() <= kYearDigits;
}

}  // namespace varlake
