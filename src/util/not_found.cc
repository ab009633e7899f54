#include "varlake/util/not_found.h"

#include <arrow/util/io_util.h>

#include <cerrno>

namespace varlake {

// Arrow's own file systems mark theirs in the same way.

Status AsNotFound(const Status& status) {
  return status.ok() ? status : status.WithDetail(arrow::internal::StatusDetailFromErrno(ENOENT));
}

bool IsNotFound(const Status& status) { return arrow::internal::ErrnoFromStatus(status) == ENOENT; }

}  // namespace varlake
