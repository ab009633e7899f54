#pragma once

#include <cstddef>

namespace varlake {

/// The row of a 1,024-value block that FastLanes' transposed order puts at `position`.
size_t RowOfTransposed(size_t position);

}  // namespace varlake
