#include "varlake/hudi/timeline.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <set>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"

namespace varlake::hudi {
namespace {

const std::string& CompletionOrRequested(const Instant& instant) {
  return instant.completion_time.empty() ? instant.time : instant.completion_time;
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

/// A table service records the schema it started with, which a write may have changed since.
bool IsTableService(std::string_view operation) {
  return operation == "COMPACT" || operation == "LOG_COMPACT" || operation == "CLUSTER";
}

}  // namespace

Timeline::Timeline(TableLocation table, TableConfig config, std::vector<Instant> instants)
    : table_(std::move(table)),
      config_(std::move(config)),
      instants_(std::move(instants)),
      active_since_(ActiveSince(instants_)) {}

Result<Timeline> Timeline::Load(TableLocation table, TableConfig config) {
  ARROW_ASSIGN_OR_RAISE(const auto entries,
                        table.storage->List(table.MetaPath(config.timeline_folder)));
  // The action is part of the key because a savepoint has the time of the commit it saves.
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
  return Timeline(std::move(table), std::move(config), std::move(instants));
}

Timeline Timeline::AsOf(std::string_view time) const {
  Timeline view = *this;
  if (!as_of_ || time < *as_of_) view.as_of_ = time;
  std::erase_if(view.instants_, [&](const Instant& instant) { return instant.time > time; });
  return view;
}

const Instant* Timeline::FindWrite(std::string_view time) const {
  // Among instants of one time, a write sorts first.
  const auto found = std::ranges::lower_bound(instants_, time, std::less<>(), &Instant::time);
  return found != instants_.end() && found->time == time && found->is_write() ? &*found : nullptr;
}

bool Timeline::IsCommitted(std::string_view time) const {
  if (as_of_ && time > *as_of_) return false;
  const Instant* write = FindWrite(time);
  return write != nullptr ? write->is_completed() : time < active_since_;
}

std::optional<std::string> Timeline::CompletionTime(std::string_view time) const {
  if (!IsCommitted(time)) return std::nullopt;
  const Instant* write = FindWrite(time);
  return write != nullptr ? CompletionOrRequested(*write) : std::string(time);
}

std::string Timeline::LatestTime() const {
  std::string_view latest;
  for (const Instant& instant : instants_) {
    latest = std::max<std::string_view>({latest, instant.time, instant.completion_time});
  }
  return std::string(latest);
}

std::string Timeline::PathOf(const Instant& instant) const {
  return JoinPath(table_.MetaPath(config_.timeline_folder), instant.FileName());
}

Result<CommitMetadata> Timeline::ReadCommit(const Instant& instant) const {
  const std::string path = PathOf(instant);
  ARROW_ASSIGN_OR_RAISE(const auto content, table_.storage->ReadAll(path));
  return WithContext(ParseCommitMetadata(std::string_view(*content)), path);
}

Result<std::string> Timeline::ReadAvroSchema() const {
  std::vector<const Instant*> writes;
  for (const Instant& instant : instants_) {
    if (instant.is_write() && instant.is_completed()) writes.push_back(&instant);
  }
  std::ranges::sort(writes, [](const Instant* a, const Instant* b) {
    return CompletionOrRequested(*a) > CompletionOrRequested(*b);
  });
  std::string fallback;
  for (const Instant* write : writes) {
    ARROW_ASSIGN_OR_RAISE(CommitMetadata commit, ReadCommit(*write));
    if (commit.schema.empty()) continue;
    if (!IsTableService(commit.operation)) return std::move(commit.schema);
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
