#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "varlake/export.h"
#include "varlake/table.h"
#include "varlake/upkeep_options.h"

// The table services. None changes a row, each is one atomic step, and each takes turns with the
// table's writers.

namespace varlake {

struct RewriteOptions {
  /// As DocumentOptions::shredding, for this run.
  std::vector<std::string> shredding;
  Resources resources;
  /// Called now and then, from any thread but never from two at once.
  std::function<void(const Progress&)> on_progress;
};

struct RewriteSummary {
  int64_t rows = 0;
  int64_t files_read = 0;
  int64_t bytes_read = 0;
  int64_t files_written = 0;
  int64_t bytes_written = 0;
  /// The commit. Empty if there was nothing to do.
  std::string instant;
  std::vector<std::string> warnings;
};

/// \brief Merge each file group's logs into a new base file, whose layout is derived afresh.
///
/// With `shredding`, also rewrites the base files without logs that have another layout.
VARLAKE_EXPORT arrow::Result<RewriteSummary> Compact(const std::string& table,
                                                     const RewriteOptions& options = {});

/// \brief Rewrite each partition sorted by expressions such as `data:user.id, time_us`.
///
/// Small files are merged, and row groups are kept small so that ranges skip most of them.
VARLAKE_EXPORT arrow::Result<RewriteSummary> Cluster(const std::string& table,
                                                     const std::string& by,
                                                     const RewriteOptions& options = {});

struct CleanOptions {
  /// If neither part is set, the table's own.
  Retention retention;
  /// Only report what would be removed.
  bool dry_run = false;
  /// Older tombstones are removed. Unset means the table's own.
  std::optional<std::chrono::seconds> tombstone_retention;
};

struct CleanSummary {
  struct File {
    /// Relative to the table.
    std::string path;
    int64_t bytes = 0;
  };
  std::vector<File> removed;
  /// Snapshots and changes from this instant on stay whole. Empty if all do.
  std::string retained_from;
  /// The clean. Empty if it removed nothing, and in a dry run.
  std::string instant;
  /// Moved from the active timeline to its history.
  int64_t archived_instants = 0;
};

/// \brief Remove the files that no retained snapshot or change needs, then archive the timeline.
VARLAKE_EXPORT arrow::Result<CleanSummary> Clean(const std::string& table,
                                                 const CleanOptions& options = {});

}  // namespace varlake
