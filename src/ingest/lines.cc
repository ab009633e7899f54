#include "varlake/ingest/lines.h"

#include "varlake/ingest/extent.h"
#include "varlake/util/count_byte.h"
#include "varlake/variant/json_parser.h"

namespace varlake {

int64_t CountLines(std::string_view text) {
  return static_cast<int64_t>(CountByte<char>(text, '\n'));
}

/// Nowhere within valid JSON does a closing bracket meet an opening one with only a newline
/// between.
size_t FindLastBoundary(std::string_view text) {
  constexpr size_t kNone = std::string_view::npos;
  for (int tries = 0; tries < 4 && !text.empty(); ++tries) {
    const size_t newline = text.substr(0, text.size() - 1).rfind('\n');
    if (newline == kNone) break;
    const size_t last = text.find_last_not_of(" \t\r\n", newline);
    if (last != kNone && IsCloser(text[last]) && IsOpener(text[newline + 1])) return newline + 1;
    text = text.substr(0, newline + 1);
  }
  return 0;
}

void Pad(ByteBuffer& text) {
  text.AppendZeros(JsonParser::kPadding);
  text.Truncate(text.size() - JsonParser::kPadding);
}

}  // namespace varlake
