#include "varlake/variant/calendar.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/number_format.h"

namespace varlake {
namespace {

constexpr int64_t kNanosPerSecond = kNanosPerMicro * kMicrosPerSecond;

void AppendDigits(ByteBuffer& out, uint32_t value, int count) {
  char* digits = out.Extend(count);
  for (int i = count - 1; i >= 0; --i, value /= 10) digits[i] = static_cast<char>('0' + value % 10);
}

void AppendPart(ByteBuffer& out, char separator, uint32_t value) {
  out.AppendByte(separator);
  AppendDigits(out, value, 2);
}

void FormatTimeNanos(ByteBuffer& out, int64_t nanos) {
  const auto seconds = static_cast<uint32_t>(nanos / kNanosPerSecond);
  AppendDigits(out, seconds / 3600, 2);
  AppendPart(out, ':', seconds / 60 % 60);
  AppendPart(out, ':', seconds % 60);
  auto fraction = static_cast<uint32_t>(nanos % kNanosPerSecond);
  if (fraction == 0) return;
  int digits = 9;
  for (; fraction % 10 == 0; fraction /= 10) --digits;
  out.AppendByte('.');
  AppendDigits(out, fraction, digits);
}

}  // namespace

void FormatDate(ByteBuffer& out, int32_t days) {
  const CivilDate date = DateFromDays(days);
  if (date.year < 0 || date.year > 9999) out.AppendByte(date.year < 0 ? '-' : '+');
  const int64_t year = std::abs(date.year);
  if (year > 9999) {
    FormatInteger(out, year);
  } else {
    AppendDigits(out, year, 4);
  }
  AppendPart(out, '-', date.month);
  AppendPart(out, '-', date.day);
}

std::string FormatDate(int32_t days) {
  ByteBuffer text;
  FormatDate(text, days);
  return std::string(text.view());
}

void FormatTime(ByteBuffer& out, int64_t micros) { FormatTimeNanos(out, micros * kNanosPerMicro); }

void FormatTimestamp(ByteBuffer& out, int64_t micros) {
  FormatDate(out, static_cast<int32_t>(FloorDiv(micros, kMicrosPerDay)));
  out.AppendByte(' ');
  FormatTime(out, FloorMod(micros, kMicrosPerDay));
}

void FormatTimestampNanos(ByteBuffer& out, int64_t nanos) {
  constexpr int64_t kNanosPerDay = kMicrosPerDay * kNanosPerMicro;
  FormatDate(out, static_cast<int32_t>(FloorDiv(nanos, kNanosPerDay)));
  out.AppendByte(' ');
  FormatTimeNanos(out, FloorMod(nanos, kNanosPerDay));
}

}  // namespace varlake
