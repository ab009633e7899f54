#pragma once

#include "varlake/hudi/timeline.h"

namespace varlake::hudi {

/// Fails if publishing `ours`, which was made from the timeline `began`, would undo or hide what
/// another engine has done since: it changed one of our file groups or the schema, is about to
/// rewrite file groups, or built a metadata table.
Status CheckNoConflict(const Timeline& began, const Timeline& now, std::string_view our_time,
                       const CommitMetadata& ours);

}  // namespace varlake::hudi
