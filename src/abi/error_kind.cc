#include "varlake/abi/error_kind.h"

#include "varlake/hudi/transaction.h"
#include "varlake/util/not_found.h"

namespace varlake {

VarlakeStatus KindOf(const Status& status) {
  if (status.ok()) return VARLAKE_OK;
  if (IsUsageError(status)) return VARLAKE_USAGE;
  if (hudi::IsCommitOutcomeUnknown(status)) return VARLAKE_COMMIT_UNKNOWN;
  if (status.IsIOError()) return IsNotFound(status) ? VARLAKE_NOT_FOUND : VARLAKE_STORAGE;
  if (status.IsNotImplemented()) return VARLAKE_UNSUPPORTED;
  if (status.IsOutOfMemory()) return VARLAKE_OUT_OF_MEMORY;
  const bool is_data = status.IsInvalid() || status.IsTypeError() || status.IsCapacityError();
  return is_data ? VARLAKE_DATA : VARLAKE_OTHER;
}

}  // namespace varlake
