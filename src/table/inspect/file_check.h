#pragma once

#include <cstdint>
#include <map>

#include "varlake/table/inspect/commit_record.h"

namespace varlake {

/// Checks that each file of the snapshot and of retained history is there, with the size and the
/// checksum that its commit recorded. Gives how many it checked.
Result<int64_t> CheckNamedFiles(const hudi::Timeline& timeline, const CommitRecord& record,
                                int threads, Findings& findings);

/// Checks that each file that is there has a write to account for it. `groups` was listed before
/// the timeline was loaded, so that a running write cannot seem lost.
Status CheckListedFiles(const hudi::Timeline& timeline, const CommitRecord& record,
                        const std::map<hudi::FileGroupId, hudi::FileGroup>& groups,
                        Findings& findings);

}  // namespace varlake
