#pragma once

#include <string>
#include <utility>
#include <vector>

#include "varlake/storage_scope.h"

namespace varlake {

/// Those of this thread's innermost StorageScope. StartThread() hands them on.
const StorageOptions& CurrentStorageOptions();

/// Takes those that are named as in "storage_options.region" out of a call's options.
StorageOptions TakeStorageOptions(std::vector<std::pair<std::string, std::string>>& named);

}  // namespace varlake
