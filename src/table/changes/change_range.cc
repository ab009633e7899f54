#include "varlake/table/changes/change_range.h"

#include <algorithm>

#include "varlake/table/changes/change_cursor.h"
#include "varlake/table/time_travel.h"

namespace varlake {
namespace {

Result<std::string> ParseBound(const hudi::Timeline& timeline, std::string_view text,
                               const ChangesOptions& options) {
  ARROW_ASSIGN_OR_RAISE(std::string time, ParseTableTime(text, timeline.config().time_zone));
  const hudi::Instant* named = timeline.FindWrite(time);
  if (options.latest_state || named == nullptr || !named->is_completed()) return time;
  return named->completed_at();
}

/// Layout 1 orders commits by requested time, so a cursor must not pass one that is pending.
hudi::Timeline BeforePendingWrites(const hudi::Timeline& timeline) {
  if (timeline.config().timeline_layout != 1) return timeline;
  const auto pending = std::ranges::find_if(timeline.instants(), [](const hudi::Instant& instant) {
    return instant.is_write() && !instant.is_completed() &&
           instant.action != hudi::Action::kCompaction;
  });
  return pending == timeline.instants().end() ? timeline : timeline.CompletedBefore(pending->time);
}

Status CheckWhole(const ChangeRange& range, const RetainedHistory& history) {
  for (const hudi::Instant* commit : range.commits) {
    if (history.Keeps(commit->time)) continue;
    ARROW_ASSIGN_OR_RAISE(const auto metadata, range.timeline.ReadCommit(*commit));
    if (!metadata.is_table_service()) return history.Lacks("the changes of commit " + commit->time);
  }
  return Status::OK();
}

}  // namespace

Result<ChangeRange> ChangeRange::Find(const std::string& table, const ChangesOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline active, OpenTimeline(table));
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline whole, active.WithArchive());
  ARROW_ASSIGN_OR_RAISE(const RetainedHistory history, RetainedHistory::Of(whole));
  ChangeRange range{.timeline = options.cursor.empty() ? whole : BeforePendingWrites(whole)};

  std::optional<std::string> start;
  if (!options.since.empty() && options.since != "earliest") {
    ARROW_ASSIGN_OR_RAISE(start, ParseBound(whole, options.since, options));
  }
  if (!options.until.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::string until, ParseBound(whole, options.until, options));
    if (start > until) return UsageError("--until is before --since");
    if (!history.Keeps(until) && (options.latest_state || !start)) {
      return history.Lacks("the commits up to " + until);
    }
    range.timeline = range.timeline.CompletedBy(until);
  }
  if (!options.cursor.empty()) {
    ARROW_ASSIGN_OR_RAISE(const auto cursor, ChangeCursor::Load(options.cursor, whole));
    if (cursor) start = cursor->position;
  }

  range.commits = range.timeline.CommittedWrites();
  range.start = start.value_or("");
  range.end =
      std::max(range.start, range.commits.empty() ? "" : range.commits.back()->completed_at());
  // The latest state needs no file but those of the last snapshot.
  const bool skips_cleaned = !start && !options.latest_state;
  const auto last_skipped =
      std::find_if(range.commits.rbegin(), range.commits.rend(), [&](const hudi::Instant* commit) {
        return skips_cleaned ? !history.Keeps(commit->time) : commit->completed_at() <= range.start;
      });
  if (start && !options.latest_state && history.has_unknown_past() &&
      last_skipped == range.commits.rend()) {
    return history.Lacks("the changes since " + *start);
  }
  range.commits.erase(range.commits.begin(), last_skipped.base());
  if (!options.latest_state) ARROW_RETURN_NOT_OK(CheckWhole(range, history));
  return range;
}

}  // namespace varlake
