#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace varlake {

/// How much history cleaning leaves. With both parts, what either asks for; with neither, 7 days.
struct Retention {
  std::optional<std::chrono::seconds> time;
  /// The latest so many commits, compactions and clusterings among them. At least 1.
  std::optional<int64_t> commits;
};

/// What runs by itself after a write. Given at a table's creation these are its defaults; later,
/// they hold for the one write.
struct UpkeepOptions {
  /// All on by default.
  std::optional<bool> compact;
  std::optional<bool> clean;
  std::optional<bool> archive;
  /// A file group is compacted once it has so many logs (20), or once they exceed both 4 MiB and
  /// this percentage of its base file (50).
  std::optional<int64_t> compact_logs;
  std::optional<int64_t> compact_percent;
  Retention retention;
  /// For how long after a delete an older event cannot bring the row back (7 days).
  std::optional<std::chrono::seconds> tombstone_retention;
  /// The commits that archiving leaves on the active timeline (20). It runs at half as many again.
  std::optional<int64_t> active_commits;
};

}  // namespace varlake
