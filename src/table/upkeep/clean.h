#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "varlake/hudi/clean.h"
#include "varlake/table/snapshot.h"
#include "varlake/upkeep.h"

namespace varlake {

/// A data file that the latest snapshot does without.
struct UnusedFile {
  std::string partition;
  std::string name;
  std::string instant_time;
  int64_t size = 0;
};

Result<std::vector<UnusedFile>> ListUnusedFiles(const Snapshot& table);

/// What a clean would do.
struct Cleaning {
  /// Chooses among `unused` the files that no retained snapshot or change needs, nor a savepoint,
  /// nor anything that is pending.
  static Result<Cleaning> Plan(const Snapshot& table, const std::vector<UnusedFile>& unused,
                               const Retention& retention, hudi::TimePoint now);

  hudi::CleanPlan plan;
  std::vector<CleanSummary::File> files;
};

/// Carries every interrupted clean to its end. False if there was none. The caller holds the lock.
Result<bool> FinishPendingCleans(const Snapshot& table);

}  // namespace varlake
