#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "varlake/variant/path.h"

namespace varlake {

/// Where the value at a path starts in the JSON text of a wrapper, of which the first part is
/// enough. Nothing if that part does not have it.
std::optional<size_t> FindRecords(std::string_view wrapper, const VariantPath& path);

}  // namespace varlake
