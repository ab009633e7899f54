#include "varlake/variant/scalar_reader.h"

#include <algorithm>
#include <limits>

#include "varlake/variant/json_string.h"
#include "varlake/variant/text_scan.h"
#include "varlake/variant/utf8.h"

namespace varlake {
namespace {

using text_scan::IsDigit;

bool IsInNumber(char c) {
  return IsDigit(c) || c == '.' || c == 'e' || c == 'E' || c == '-' || c == '+';
}

/// Adds the digits at `at` to `number`, and gives their end.
size_t ReadDigits(std::string_view text, size_t at, uint64_t& number) {
  for (; at < text.size() && IsDigit(text[at]); ++at) number = number * 10 + text[at] - '0';
  return at;
}

/// In one pass, for a number of up to 18 digits and no exponent. Gives its size, or else 0.
size_t ReadShortNumber(std::string_view rest, ByteBuffer& out) {
  const size_t first = rest[0] == '-' ? 1 : 0;
  uint64_t number = 0;
  const size_t point = ReadDigits(rest, first, number);
  if (point == first || point == rest.size() || (rest[first] == '0' && point - first > 1)) return 0;
  const size_t end = rest[point] == '.' ? ReadDigits(rest, point + 1, number) : point;
  if (end == point + 1 || end == rest.size() || IsInNumber(rest[end]) ||
      end - first > std::numeric_limits<int64_t>::digits10) {
    return 0;
  }
  const auto unscaled = static_cast<int64_t>(first == 0 ? number : -number);
  if (end == point) {
    WriteInteger(out, unscaled);
  } else {
    WriteDecimal(out, {unscaled, static_cast<int>(end - point - 1)});
  }
  return end;
}

}  // namespace

const char* ScalarReader::ReadBare(std::string_view rest, LongNumbers long_numbers,
                                   ByteBuffer& out) {
  if (IsInNumber(rest[0])) {
    if (const size_t size = ReadShortNumber(rest, out)) return rest.begin() + size;
    const char* end = std::ranges::find_if_not(rest, IsInNumber);
    const NumberOutcome outcome = WriteJsonNumber(out, {rest.begin(), end}, long_numbers);
    return outcome == NumberOutcome::kExact ? end : nullptr;
  }
  using namespace std::string_view_literals;
  for (const auto& [word, type] :
       {std::pair{"false"sv, VariantType::kFalse}, std::pair{"true"sv, VariantType::kTrue},
        std::pair{"null"sv, VariantType::kNull}}) {
    if (!rest.starts_with(word)) continue;
    out.AppendByte(PrimitiveHeader(type));
    return rest.begin() + word.size();
  }
  return nullptr;
}

const char* ScalarReader::ReadString(const char* start, const char* end, ByteBuffer& out) {
  bool has_escapes = false;
  const char* at = start;
  while ((at = SkipPlain(at, end)) < end && *at != '"') {
    if (*at == '\\') {
      // Unescaping refuses whatever may not follow.
      has_escapes = true;
      at += 2;
      continue;
    }
    if (static_cast<int8_t>(*at) >= 0) return nullptr;
    do {
      const Utf8Sequence character = ScanUtf8Sequence({at, end});
      if (!character.valid) return nullptr;
      at += character.size;
    } while (at < end && static_cast<int8_t>(*at) < 0);
  }
  if (at >= end) return nullptr;
  std::string_view text(start, at);
  if (has_escapes) {
    unescaped_.Clear();
    if (UnescapeJsonString(text, unescaped_) != EscapeOutcome::kExact) return nullptr;
    text = unescaped_.view();
  }
  WriteString(out, text);
  return at + 1;
}

}  // namespace varlake
