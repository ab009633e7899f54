#pragma once

#include "varlake/hudi/properties.h"
#include "varlake/upkeep_options.h"
#include "varlake/util/error.h"

namespace varlake {

/// Errors are usage errors.
Status CheckUpkeepOptions(const UpkeepOptions& options);

/// For the table's stored options. Only what is set is stored, under keys `upkeep.*`.
void StoreUpkeepOptions(const UpkeepOptions& options, hudi::Properties& stored);
Result<UpkeepOptions> LoadUpkeepOptions(const hudi::Properties& stored);

/// UpkeepOptions with every gap filled.
struct UpkeepSettings {
  /// A run's own options beat the table's, which beat the defaults.
  static UpkeepSettings Resolve(const UpkeepOptions& run, const UpkeepOptions& table);

  bool compact = true;
  bool clean = true;
  bool archive = true;
  int64_t compact_logs = 20;
  int64_t compact_percent = 50;
  Retention retention = {.time = std::chrono::days(7)};
  std::chrono::seconds tombstone_retention = std::chrono::days(7);
  int64_t active_commits = 20;
};

}  // namespace varlake
