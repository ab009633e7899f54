#pragma once

#include <utility>

#include "varlake/util/error.h"

namespace varlake {

/// Marks an error as that of a table or file which does not exist.
Status AsNotFound(const Status& status);
bool IsNotFound(const Status& status);

template <typename... Parts>
Status NotFound(Parts&&... cause) {
  return AsNotFound(Status::IOError(std::forward<Parts>(cause)...));
}

}  // namespace varlake
