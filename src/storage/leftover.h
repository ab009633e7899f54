#pragma once

#include <string>

#include "varlake/storage/storage.h"

namespace varlake {

/// Frees a name that is about to be used. It looks first, since a needless removal that is held up
/// on its way to an object store could land on the new file.
inline Status RemoveLeftover(Storage& storage, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto left, storage.Stat(path));
  return left ? storage.Remove(path) : Status::OK();
}

}  // namespace varlake
