#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "varlake/hudi/timeline.h"

namespace varlake {

/// The active timeline of the table at a path. Nothing if there is no table.
Result<std::optional<hudi::Timeline>> FindTimeline(const std::string& path);

/// The same, where that is an error.
Result<hudi::Timeline> OpenTimeline(const std::string& path);

/// The instant time for an instant of 17 or 14 digits, a day of 8 digits, or a timestamp such as
/// `2026-03-01`, `2026-03-01 12:00` or `2026-03-01T12:00:00.5+01:00`. One that names no zone is in
/// the timeline's, `zone`.
Result<std::string> ParseTableTime(std::string_view text, hudi::TimeZone zone);

/// The part of a table's past that can still be read.
class RetainedHistory {
 public:
  /// `timeline` must have its archive.
  static Result<RetainedHistory> Of(const hudi::Timeline& timeline);

  /// Whether the snapshots before and after the write requested at `time` are whole.
  bool Keeps(std::string_view time) const { return time >= since_; }

  /// The error for `what`, which is not kept.
  Status Lacks(std::string_view what) const;

  /// Whether there were commits before the oldest that the timeline shows.
  bool has_unknown_past() const { return has_unknown_past_; }

 private:
  std::string table_;
  std::string since_;
  bool has_unknown_past_ = false;
  bool is_cleaned_ = false;
};

/// The view of the writes requested up to a time, as ParseTableTime() takes it. Fails if the table
/// had not begun then, or that snapshot is no longer whole.
Result<hudi::Timeline> TimelineAsOf(const hudi::Timeline& active, std::string_view text);

}  // namespace varlake
