#pragma once

#include <set>
#include <string>

#include "varlake/hudi/table_config.h"

// In an object store, a dead writer's file can arrive after its write was rolled back. In time it
// would pass for that of an archived commit, so the times of such writes are kept.

namespace varlake::hudi {

/// Does nothing on a disk.
Status RememberRollback(const TableLocation& table, const std::string& time);

/// Also on a disk, since the table may have been copied there.
Result<std::set<std::string>> RolledBackTimes(const TableLocation& table);

}  // namespace varlake::hudi
