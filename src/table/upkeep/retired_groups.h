#pragma once

#include <string_view>
#include <vector>

#include "varlake/table/snapshot.h"

namespace varlake {

/// Gives file groups that the replacecommit at `time` has replaced a last base file without rows,
/// named for that time. Once the replacecommit is archived, that is all that any engine reads of
/// them, while their older files stay for the retained history. Can be repeated.
Status RetireGroups(const Snapshot& table, std::string_view time,
                    const std::vector<hudi::FileGroupId>& groups);

}  // namespace varlake
