#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "varlake/storage/storage.h"

namespace varlake::hudi {

/// Where a table lives. Cheap to copy.
struct TableLocation {
  /// On the storage that serves the path.
  static Result<TableLocation> Of(const std::string& path) {
    if (path.empty()) return UsageError("the table's path is empty");
    ARROW_ASSIGN_OR_RAISE(auto storage, StorageFor(path));
    return TableLocation{std::move(storage), path};
  }

  std::shared_ptr<Storage> storage;
  std::string base_path;

  std::string Path(std::string_view relative) const { return JoinPath(base_path, relative); }

  /// A path under `.hoodie/`.
  std::string MetaPath(std::string_view relative = "") const {
    return JoinPath(Path(".hoodie"), relative);
  }
};

}  // namespace varlake::hudi
