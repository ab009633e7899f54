#include "varlake/util/byte_bounds.h"

#include "varlake/util/characters.h"

namespace varlake {

std::string ShortLowerBound(std::string_view value) {
  size_t size = std::min(value.size(), kLongestBound);
  while (size > 0 && size < value.size() && ContinuesCharacter(value[size])) --size;
  return std::string(value.substr(0, size));
}

std::string ShortUpperBound(std::string_view value) {
  if (value.size() <= kLongestBound) return std::string(value);
  for (size_t size = kLongestBound; size > 0; --size) {
    // The last byte of a character can be raised by one, unless it is the last of its range.
    const auto last = static_cast<uint8_t>(value[size - 1]);
    if (ContinuesCharacter(value[size]) || last == 0x7F || last >= 0xBF) continue;
    std::string bound(value.substr(0, size));
    ++bound.back();
    return bound;
  }
  return std::string(value);
}

}  // namespace varlake
