#pragma once

#include <string>
#include <string_view>

#include "varlake/storage/storage.h"

namespace varlake::hudi {

/// Whether the way from `top` down to the folder `relative` has a symbolic link. What lies there
/// may be another table's too, so nothing is removed from it for being unused.
Result<bool> IsBehindLink(Storage& storage, std::string top, std::string_view relative);

}  // namespace varlake::hudi
