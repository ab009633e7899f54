#pragma once

#include <functional>
#include <vector>

#include "varlake/lazy_encodings.h"

namespace varlake::vortex {

/// Fetches some rows of a column, in their encoding.
using FetchRows = std::function<lazy::Made(int64_t offset, int64_t length)>;

/// A column that fetches its chunks one at a time, whenever they are needed, and keeps none. They
/// end at `ends`, which ascend.
LazyArrayPtr PagedColumn(const lazy::TypePtr& type, std::vector<int64_t> ends, FetchRows fetch);

}  // namespace varlake::vortex
