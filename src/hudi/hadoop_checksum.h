#pragma once

#include <string>
#include <string_view>

#include "varlake/storage/storage.h"

namespace varlake::hudi {

/// Hadoop's local file system keeps this beside a file, and fails a read that does not match it.
inline std::string ChecksumPath(std::string_view folder, std::string_view name) {
  return JoinPath(folder, "." + std::string(name) + ".crc");
}

/// Either may be absent.
inline Status RemoveWithChecksum(Storage& storage, std::string_view folder, std::string_view name) {
  ARROW_RETURN_NOT_OK(storage.Remove(ChecksumPath(folder, name)));
  return storage.Remove(JoinPath(folder, name));
}

}  // namespace varlake::hudi
