#pragma once

#include <memory>
#include <string_view>

#include "varlake/storage/storage.h"

namespace varlake::s3 {

/// For the bucket of a URL such as "s3://bucket/a", with the options of the thread's StorageScope.
/// A folder exists while there is something in it.
Result<std::shared_ptr<Storage>> OpenStorage(std::string_view url);

}  // namespace varlake::s3
