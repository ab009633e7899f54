#pragma once

#include <string>
#include <vector>

#include "varlake/changes.h"
#include "varlake/hudi/timeline.h"

namespace varlake {

/// The commits that a request for changes covers, all of which can still be read.
struct ChangeRange {
  static Result<ChangeRange> Find(const std::string& table, const ChangesOptions& options);

  /// With the archive, and as it was at the end of the range.
  hudi::Timeline timeline;
  /// In the order of their completion.
  std::vector<const hudi::Instant*> commits;
  /// The range starts after this completion time, and the next range after `end`.
  std::string start;
  std::string end;
};

}  // namespace varlake
