#pragma once

#include <memory>
#include <string>

#include "varlake/table/changes/change_range.h"
#include "varlake/table/changes/commit_changes.h"

namespace varlake {

/// What is needed to read the changes of any of the range's commits.
Result<ChangeSource> OpenChangeSource(const ChangeRange& range, const Resources& resources);

/// The rows that a range's commits wrote, as they are at its end.
struct LatestState {
  static Result<LatestState> Of(const ChangeRange& range);

  /// With only the slices that can have such rows.
  std::shared_ptr<const Snapshot> touched;
  /// Picks them out.
  std::string where;
};

}  // namespace varlake
