#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/hudi/timeline.h"

// Hudi's clean action: a plan that names files, their removal, and a record of it.

namespace varlake::hudi {

/// The requested time from which cleaning, finished or not, has left history whole: every snapshot
/// as of that time or later, and the changes of every commit requested then or later. Empty if
/// nothing was ever cleaned. Give it the whole timeline, not a view from AsOf().
Result<std::string> EarliestRetainedTime(const Timeline& timeline);

/// The instant time in the name of a base, log or change file. Nothing for any other file, which
/// cleaning never touches.
std::optional<std::string> TimeOfDataFile(std::string_view name);

struct CleanPlan {
  /// See EarliestRetainedTime().
  Instant earliest_retained;
  /// A name of Java's HoodieCleaningPolicy.
  std::string policy;
  /// Names by partition.
  std::map<std::string, std::vector<std::string>> files;
};

/// Records the plan, removes its files and records that. Gives the instant. The caller keeps other
/// writers out.
Result<std::string> RunClean(const Timeline& timeline, const CleanPlan& plan);

/// The plan of a pending clean. Of its paths only the names count, as the table may have moved.
Result<CleanPlan> ReadCleanPlan(const Timeline& timeline, const Instant& clean);

/// Carries a pending clean to its end. Can be repeated after a crash.
Status FinishClean(const Timeline& timeline, const Instant& clean, const CleanPlan& plan);

}  // namespace varlake::hudi
