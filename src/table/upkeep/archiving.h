#pragma once

#include <cstdint>

#include "varlake/table/snapshot.h"

namespace varlake {

/// Once the active timeline has half as many commits again as `active_commits`, moves the older
/// ones to its history, as far as that is safe. Gives the number of instants that it moved. The
/// caller holds the lock.
Result<int64_t> ArchiveIfDue(const Snapshot& table, int64_t active_commits);

}  // namespace varlake
