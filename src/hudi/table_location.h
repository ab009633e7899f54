#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "varlake/storage/storage.h"

namespace varlake::hudi {

/// Where a table lives. Cheap to copy.
struct TableLocation {
  std::shared_ptr<Storage> storage;
  std::string base_path;

  std::string Path(std::string_view relative) const { return JoinPath(base_path, relative); }

  /// A path under `.hoodie/`.
  std::string MetaPath(std::string_view relative = "") const {
    return JoinPath(Path(".hoodie"), relative);
  }
};

}  // namespace varlake::hudi
