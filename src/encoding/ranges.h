#pragma once

#include <cstdint>
#include <vector>

#include "varlake/encoding/flat.h"

// An offsets child, in which row `i` runs from `offsets[i]` to `offsets[i + 1]` of some payload.

namespace varlake::lazy {

struct Range {
  int64_t start = 0;
  int64_t size = 0;
};

/// That they are integers, and one more than the rows.
Status CheckOffsetCount(const LazyArrayPtr& offsets, int64_t rows);

/// The `rows + 1` offsets from `first` on, which neither decrease nor leave the payload.
Result<Integers> ReadOffsets(const LazyArray& offsets, int64_t first, int64_t rows,
                             int64_t payload);

/// For ascending rows, with the same checks.
Result<std::vector<Range>> TakeRanges(const LazyArray& offsets, Rows rows, int64_t payload);

}  // namespace varlake::lazy
