#pragma once

#include <cstdint>
#include <functional>

#include "varlake/vortex/arrays/decoder.h"

// Pco and zstd store only the rows that are not NULL, in pages that are decoded from their start.

namespace varlake::vortex {

/// `decode(count)` gives at least the first `count` values.
LazyArrayPtr Page(lazy::TypePtr type, int64_t length, std::function<Made(int64_t count)> decode);

/// Deals values out to the valid rows. Takes the decoder's validity.
Made OverValidRows(Decoder& in, Made dense);

}  // namespace varlake::vortex
