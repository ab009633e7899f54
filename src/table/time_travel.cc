#include "varlake/table/time_travel.h"

#include <algorithm>

#include "varlake/hudi/clean.h"
#include "varlake/hudi/partition.h"
#include "varlake/hudi/text.h"
#include "varlake/util/not_found.h"
#include "varlake/variant/datetime.h"

namespace varlake {
namespace {

constexpr size_t kInstantDigits = 17;

std::optional<std::string> TimestampAsInstant(std::string_view text, hudi::TimeZone zone) {
  // Spark's cast would also take a year or a time of day alone.
  if (text.size() < 5 || !hudi::IsDigits(text.substr(0, 4)) || text[4] != '-') return std::nullopt;
  const Conversion<int64_t> micros = ParseTimestamp(text);
  if (!micros) return std::nullopt;
  // Text that names a zone cannot take another.
  const bool names_zone =
      text.find(':') != std::string_view::npos && !ParseTimestamp(std::string(text) + " UTC");
  const hudi::TimePoint time(std::chrono::milliseconds(FloorDiv(micros->value, 1000)));
  return hudi::FormatInstantTime(time, names_zone ? zone : hudi::TimeZone::kUtc);
}

/// Timeline layout 1 archives into log files of its own, which are not read.
Result<bool> HasUnreadArchive(const hudi::Timeline& timeline) {
  if (timeline.config().timeline_layout != 1) return false;
  const hudi::Properties& properties = timeline.config().properties;
  const auto named = properties.find("hoodie.archivelog.folder");
  const std::string folder = named == properties.end() ? "archived" : named->second;
  const hudi::TableLocation& table = timeline.table();
  // Old tables may say "", which means .hoodie itself.
  if (!folder.empty() && !hudi::IsDataPath(folder)) {
    return Status::NotImplemented(table.base_path, ": the archive lies outside the table, at ",
                                  Quoted(folder));
  }
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(table.MetaPath(folder)));
  return std::ranges::any_of(
      entries, [](const FileEntry& entry) { return entry.name.starts_with(".commits_.archive"); });
}

}  // namespace

Result<std::optional<hudi::Timeline>> FindTimeline(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(auto storage, StorageFor(path));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(path));
  if (!entry || !entry->is_folder) return std::nullopt;
  hudi::TableLocation table{std::move(storage), path};
  ARROW_ASSIGN_OR_RAISE(auto config, hudi::LoadTableConfig(table));
  if (!config) return std::nullopt;
  return hudi::Timeline::Load(std::move(table), std::move(*config));
}

Result<hudi::Timeline> OpenTimeline(const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(std::optional<hudi::Timeline> timeline, FindTimeline(path));
  if (!timeline) return NotFound(path, ": no such table");
  return std::move(*timeline);
}

Result<std::string> ParseTableTime(std::string_view text, hudi::TimeZone zone) {
  std::optional<std::string> time(text);
  if (!hudi::IsDigits(text)) {
    time = TimestampAsInstant(text, zone);
  } else if (text.size() == 8) {
    time->resize(kInstantDigits, '0');
  } else if (text.size() == 14) {
    // Hudi takes a time without milliseconds for the end of its second.
    time->resize(kInstantDigits, '9');
  }
  if (time && time->size() == kInstantDigits &&
      hudi::ParseInstantTime(*time, hudi::TimeZone::kUtc).ok()) {
    return *time;
  }
  return UsageError(Quoted(text), " is neither an instant (yyyyMMddHHmmssSSS) nor a timestamp ",
                    "such as '2026-03-01 12:00'");
}

Result<RetainedHistory> RetainedHistory::Of(const hudi::Timeline& timeline) {
  RetainedHistory history;
  history.table_ = timeline.table().base_path;
  ARROW_ASSIGN_OR_RAISE(history.since_, hudi::EarliestRetainedTime(timeline));
  history.is_cleaned_ = !history.since_.empty();
  ARROW_ASSIGN_OR_RAISE(history.has_unknown_past_, HasUnreadArchive(timeline));
  const std::vector<const hudi::Instant*> writes = timeline.CommittedWrites();
  if (history.has_unknown_past_ && !writes.empty() && writes[0]->time > history.since_) {
    history.since_ = writes[0]->time;
    history.is_cleaned_ = false;
  }
  return history;
}

Status RetainedHistory::Lacks(std::string_view what) const {
  if (is_cleaned_) {
    return Status::Invalid(table_, ": cleaning has removed ", what, "; history is whole from ",
                           since_, " on");
  }
  return Status::NotImplemented(table_, ": the archive of a version 6 table is not read, and ",
                                what, " would need it; history is at hand from ", since_, " on");
}

Result<hudi::Timeline> TimelineAsOf(const hudi::Timeline& active, std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const std::string time, ParseTableTime(text, active.config().time_zone));
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline whole, active.WithArchive());
  ARROW_ASSIGN_OR_RAISE(const RetainedHistory history, RetainedHistory::Of(whole));
  hudi::Timeline view = whole.AsOf(time);
  if (view.CommittedWrites().empty() && !history.has_unknown_past()) {
    const std::vector<const hudi::Instant*> writes = whole.CommittedWrites();
    return Status::Invalid(
        active.table().base_path, ": ", time, " is before the table began; ",
        writes.empty() ? "it has no commit yet" : "its first commit is " + writes[0]->time);
  }
  if (!history.Keeps(time)) return history.Lacks("the snapshot as of " + time);
  return view;
}

}  // namespace varlake
