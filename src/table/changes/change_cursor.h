#pragma once

#include <optional>
#include <string>

#include "varlake/hudi/timeline.h"

namespace varlake {

/// How far a consumer has read a table's changes.
struct ChangeCursor {
  /// After the commits that completed by `position`. `timeline` must have its archive.
  static ChangeCursor At(const hudi::Timeline& timeline, std::string position);

  /// Nothing if there is no such file yet. Fails if it is not a cursor of this table.
  static Result<std::optional<ChangeCursor>> Load(const std::string& path,
                                                  const hudi::Timeline& timeline);

  /// Replaces the file atomically and durably.
  Status Save(const std::string& path) const;

  std::string position;
  /// The table's name and its last commit by then, if any. They bind the cursor to the table's
  /// history and not to its path: the table can move, but cannot be recreated or rolled back.
  std::string table_name;
  std::string instant;
  std::string completion_time;
};

}  // namespace varlake
