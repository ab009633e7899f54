#include "varlake/variant/utf8.h"

#include "varlake/util/bytes.h"

namespace varlake {
namespace {

size_t CountValidBytes(std::string_view text) {
  size_t i = 0;
  while (i < text.size()) {
    if (text.size() - i >= 8 && (Load<uint64_t>(&text[i]) & 0x8080808080808080) == 0) {
      i += 8;
    } else if (static_cast<uint8_t>(text[i]) < 0x80) {
      ++i;
    } else {
      const Utf8Sequence sequence = ScanUtf8Sequence(text.substr(i));
      if (!sequence.valid) break;
      i += sequence.size;
    }
  }
  return i;
}

}  // namespace

bool IsValidUtf8(std::string_view text) { return CountValidBytes(text) == text.size(); }

bool AppendAsUtf8(ByteBuffer& out, std::string_view text) {
  for (bool unchanged = true;; unchanged = false) {
    const size_t valid = CountValidBytes(text);
    out.Append(text.substr(0, valid));
    text.remove_prefix(valid);
    if (text.empty()) return unchanged;
    out.Append(kReplacementCharacter);
    text.remove_prefix(ScanUtf8Sequence(text).size);
  }
}

}  // namespace varlake
