#include "varlake/hudi/timeline.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "varlake/hudi/archive.h"
#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"

namespace varlake::hudi {
namespace {

/// The action is part of the key because a savepoint has the time of the commit it saves.
std::pair<std::string_view, Action> KeyOf(const Instant& instant) {
  return {instant.time, CompletedAction(instant.action)};
}

/// Archiving takes the oldest writes, stops at a pending one and may step over savepoints. It
/// always leaves some completed write.
std::string ActiveSince(const std::vector<Instant>& instants) {
  std::set<std::string_view> savepoints;
  for (const Instant& instant : instants) {
    if (instant.action == Action::kSavepoint) savepoints.insert(instant.time);
  }
  const Instant* first_completed = nullptr;
  const Instant* first_unsaved = nullptr;
  for (const Instant& instant : instants) {
    if (!instant.is_write()) continue;
    if (first_completed == nullptr && instant.is_completed()) first_completed = &instant;
    if (first_unsaved == nullptr && !savepoints.contains(instant.time)) first_unsaved = &instant;
  }
  if (first_completed == nullptr) return "";
  return (first_unsaved != nullptr ? first_unsaved : first_completed)->time;
}

/// The times of archived writes, from about that of a pending one on.
Result<std::set<std::string>> ArchivedSince(const Timeline& timeline, const Instant& pending) {
  ARROW_ASSIGN_OR_RAISE(const auto archive, ReadArchive(timeline.table(), timeline.config(),
                                                        ArchiveContent::kTimesOnly, pending.time));
  std::set<std::string> times;
  for (const ArchivedInstant& archived : archive) {
    if (archived.instant.is_write()) times.insert(archived.instant.time);
  }
  return times;
}

/// A listing that overlaps archiving can have an old write and lack the next, which would then pass
/// for uncommitted. Archiving goes oldest first, so there is no gap while the oldest write stays.
Result<std::vector<FileEntry>> ListWithoutGaps(Storage& storage, const std::string& folder) {
  for (;;) {
    ARROW_ASSIGN_OR_RAISE(auto entries, storage.List(folder));
    const auto oldest = std::ranges::find_if(entries, [](const FileEntry& entry) {
      const std::optional<Instant> instant = Instant::FromFileName(entry.name);
      return instant && instant->is_write();
    });
    if (oldest == entries.end()) return entries;
    ARROW_ASSIGN_OR_RAISE(const auto stays, storage.Stat(JoinPath(folder, oldest->name)));
    if (stays) return entries;
  }
}

/// Old versions of Java leave a commit without data empty.
Result<CommitMetadata> ParseCommit(const TableConfig& config, const Instant& instant,
                                   std::string_view content) {
  if (content.empty() && instant.is_completed() &&
      (instant.action == Action::kReplaceCommit || config.WasCreatedByVarlake())) {
    return Status::Invalid("damaged: it is empty");
  }
  return ParseCommitMetadata(content);
}

}  // namespace

/// The metadata of archived writes, read from the oldest that has been asked for.
class Timeline::ArchivedCommits {
 public:
  /// Nothing if the archive does not have it.
  Result<std::optional<std::string>> Read(const Timeline& timeline, const Instant& write) {
    const std::scoped_lock lock(mutex_);
    if (!metadata_.contains(write.time)) {
      ARROW_ASSIGN_OR_RAISE(
          auto instants, ReadArchive(timeline.table(), timeline.config(), ArchiveContent::kMetadata,
                                     write.completed_at()));
      for (ArchivedInstant& archived : instants) {
        if (!archived.instant.is_write()) continue;
        metadata_[archived.instant.time] = std::move(archived.metadata);
      }
    }
    const auto found = metadata_.find(write.time);
    return found == metadata_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> metadata_;
};

Timeline::Timeline(TableLocation table, TableConfig config, std::vector<Instant> instants)
    : table_(std::move(table)),
      config_(std::move(config)),
      active_(std::make_shared<const std::vector<Instant>>(std::move(instants))),
      instants_(active_),
      archived_commits_(std::make_shared<ArchivedCommits>()),
      active_since_(ActiveSince(*active_)) {}

Result<Timeline> Timeline::Load(TableLocation table, TableConfig config) {
  ARROW_ASSIGN_OR_RAISE(const auto entries,
                        ListWithoutGaps(*table.storage, table.MetaPath(config.timeline_folder)));
  std::map<std::pair<std::string, Action>, Instant> latest;
  for (const FileEntry& entry : entries) {
    const std::optional<Instant> instant = Instant::FromFileName(entry.name);
    if (entry.is_folder || !instant) continue;
    Instant& known = latest.try_emplace({instant->time, CompletedAction(instant->action)}, *instant)
                         .first->second;
    if (instant->state > known.state) known = *instant;
  }
  std::vector<Instant> instants;
  instants.reserve(latest.size());
  for (auto& [key, instant] : latest) instants.push_back(std::move(instant));
  Timeline timeline(std::move(table), std::move(config), std::move(instants));
  const Instant* oldest = timeline.FindWrite(timeline.active_since_);
  if (oldest == nullptr || oldest->is_completed()) return timeline;

  // A request can land after archiving has passed its time. It must not undo its own commit, if it
  // is a second copy, nor make the archived writes after it pass for uncommitted.
  ARROW_ASSIGN_OR_RAISE(const auto archived, ArchivedSince(timeline, *oldest));
  if (archived.empty()) return timeline;
  instants = timeline.instants();
  std::erase_if(instants, [&](const Instant& it) {
    return !it.is_completed() && archived.contains(it.time);
  });
  timeline = Timeline(timeline.table(), timeline.config(), instants);
  std::erase_if(instants, [&](const Instant& it) {
    return !it.is_completed() && it.time < *archived.rbegin();
  });
  timeline.active_since_ = ActiveSince(instants);
  return timeline;
}

Result<Timeline> Timeline::WithArchive(std::string_view since) const {
  ARROW_ASSIGN_OR_RAISE(auto archive,
                        ReadArchive(table_, config_, ArchiveContent::kTimesOnly, since));
  std::vector<Instant> all = *active_;
  for (ArchivedInstant& archived : archive) {
    if (IsArchived(archived.instant)) all.push_back(std::move(archived.instant));
  }
  std::ranges::sort(all, {}, KeyOf);
  Timeline whole = *this;
  whole.instants_ = std::make_shared<const std::vector<Instant>>(std::move(all));
  return as_of_ ? whole.AsOf(*as_of_) : whole;
}

bool Timeline::IsArchived(const Instant& instant) const {
  return !std::ranges::binary_search(*active_, KeyOf(instant), {}, KeyOf);
}

std::vector<const Instant*> Timeline::CommittedWrites() const {
  std::vector<const Instant*> writes;
  for (const Instant& instant : instants()) {
    if (instant.is_write() && IsCommitted(instant.time)) writes.push_back(&instant);
  }
  std::ranges::stable_sort(writes, {}, &Instant::completed_at);
  return writes;
}

Timeline Timeline::AsOf(std::string_view time) const {
  Timeline view = *this;
  if (!as_of_ || time < *as_of_) view.as_of_ = time;
  const auto end = std::ranges::upper_bound(instants(), time, std::less<>(), &Instant::time);
  view.instants_ = std::make_shared<const std::vector<Instant>>(instants().begin(), end);
  return view;
}

Timeline Timeline::CompletedBy(std::string_view time) const {
  // No text lies between a time and that time followed by a zero byte.
  return CompletedBefore(std::string(time) + '\0');
}

Timeline Timeline::CompletedBefore(std::string_view time) const {
  Timeline view = *this;
  if (!completed_before_ || time < *completed_before_) view.completed_before_ = time;
  return view;
}

const Instant* Timeline::FindWrite(std::string_view time) const {
  // Among instants of one time, a write sorts first.
  const auto found = std::ranges::lower_bound(instants(), time, std::less<>(), &Instant::time);
  return found != instants().end() && found->time == time && found->is_write() ? &*found : nullptr;
}

bool Timeline::IsCommitted(std::string_view time) const { return CompletionTime(time).has_value(); }

std::optional<std::string> Timeline::CompletionTime(std::string_view time) const {
  if (as_of_ && time > *as_of_) return std::nullopt;
  const Instant* write = FindWrite(time);
  if (write != nullptr ? !write->is_completed() : time >= active_since_) return std::nullopt;
  const std::string_view completed = write != nullptr ? write->completed_at() : time;
  if (completed_before_ && completed >= *completed_before_) return std::nullopt;
  return std::string(completed);
}

std::string Timeline::LatestTime() const {
  std::string_view latest;
  for (const Instant& instant : instants()) {
    latest = std::max<std::string_view>({latest, instant.time, instant.completion_time});
  }
  return std::string(latest);
}

std::string Timeline::PathOf(const Instant& instant) const {
  return JoinPath(table_.MetaPath(config_.timeline_folder), instant.FileName());
}

Result<CommitMetadata> Timeline::ReadCommit(const Instant& instant) const {
  const std::string path = PathOf(instant);
  Status failure = Status::IOError(path, " is not in the archive");
  if (!IsArchived(instant)) {
    const auto content = table_.storage->ReadAll(path);
    if (content.ok())
      return WithContext(ParseCommit(config_, instant, std::string_view(**content)), path);
    failure = content.status();
  }
  ARROW_ASSIGN_OR_RAISE(const auto archived, archived_commits_->Read(*this, instant));
  if (!archived) return failure;
  return WithContext(ParseCommit(config_, instant, *archived), path, " (archived)");
}

Result<std::string> Timeline::ReadAvroSchema() const {
  std::vector<const Instant*> writes = CommittedWrites();
  std::ranges::reverse(writes);
  std::string fallback;
  for (const Instant* write : writes) {
    ARROW_ASSIGN_OR_RAISE(CommitMetadata commit, ReadCommit(*write));
    if (commit.schema.empty()) continue;
    // A table service records the schema it started with, which a write may have changed since.
    if (!commit.is_table_service()) return std::move(commit.schema);
    if (fallback.empty()) fallback = std::move(commit.schema);
  }
  if (!fallback.empty()) return fallback;
  if (!config_.create_schema.empty()) return config_.create_schema;
  return Status::Invalid(table_.base_path, ": neither a commit nor hoodie.properties has a schema");
}

Result<std::shared_ptr<arrow::Schema>> Timeline::ReadSchema() const {
  ARROW_ASSIGN_OR_RAISE(const std::string json, ReadAvroSchema());
  ARROW_ASSIGN_OR_RAISE(const auto schema, WithContext(AvroToArrowSchema(json), table_.base_path));
  return WithoutMetaColumns(*schema);
}

}  // namespace varlake::hudi
