#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "varlake/vortex/write/column.h"
#include "varlake/vortex/write/node.h"
#include "varlake/vortex/write/statistics.h"

// For columns of which Statistics::IsOrdered() holds.

namespace varlake::vortex {

inline constexpr size_t kZoneRows = 8192;

/// The metadata of the layout `vortex.zoned`, which names the columns of the table.
std::string ZoneMapMetadata(const Shape& shape);

/// A struct array with a row for each zone.
Node ZoneTable(const Shape& shape, std::span<const Statistics> zones);

}  // namespace varlake::vortex
