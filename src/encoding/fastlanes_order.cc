#include "varlake/encoding/fastlanes_order.h"

#include <array>

namespace varlake {

size_t RowOfTransposed(size_t position) {
  constexpr std::array<size_t, 8> kOrder = {0, 4, 2, 6, 1, 5, 3, 7};
  return 64 * (position % 16) + 8 * kOrder[(position / 16) % 8] + position / 128;
}

}  // namespace varlake
