#include "varlake/hudi/conflicts.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "varlake/storage/failures.h"

namespace varlake::hudi {
namespace {

/// Partitions with file ids.
using FileGroups = std::set<std::pair<std::string, std::string>>;

FileGroups GroupsOf(const CommitMetadata& commit) {
  FileGroups groups;
  for (const WriteStat& stat : commit.stats) groups.emplace(stat.partition, stat.file_id);
  for (const auto& [partition, file_ids] : commit.replaced_file_ids) {
    for (const std::string& file_id : file_ids) groups.emplace(partition, file_id);
  }
  return groups;
}

template <typename... Parts>
Status Conflict(const Timeline& timeline, Parts&&... deed) {
  return AsOvertaken(
      Status::Invalid(timeline.table().base_path, ": another writer ", std::forward<Parts>(deed)...,
                      " meanwhile, so nothing was committed; run the command again"));
}

/// Whether a pending instant may rewrite a file group without what `ours` does to it. A log simply
/// joins the slice that a compaction opens.
bool Threatens(const Instant& pending, const CommitMetadata& ours) {
  const bool replaces =
      pending.action == Action::kClustering || pending.action == Action::kReplaceCommit;
  if (!replaces && pending.action != Action::kCompaction) return false;
  return !ours.replaced_file_ids.empty() ||
         std::ranges::any_of(ours.stats, [&](const WriteStat& stat) {
           return stat.log ? replaces : !stat.previous_commit.empty();
         });
}

Status CheckGroups(const Timeline& now, const Instant& theirs, const FileGroups& ours) {
  ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, now.ReadCommit(theirs));
  for (const auto& group : GroupsOf(commit)) {
    if (!ours.contains(group)) continue;
    return Conflict(now, "changed the file group ", JoinPath(group.first, group.second),
                    " (instant ", theirs.time, ")");
  }
  return Status::OK();
}

}  // namespace

Status CheckNoConflict(const Timeline& began, const Timeline& now, std::string_view our_time,
                       const CommitMetadata& ours) {
  const FileGroups groups = GroupsOf(ours);
  bool has_new_commit = false;
  for (const Instant& instant : now.instants()) {
    if (!instant.is_write() || instant.time == our_time) continue;
    const Instant* known = began.FindWrite(instant.time);
    if (!instant.is_completed()) {
      if (known != nullptr || !Threatens(instant, ours)) continue;
      return Conflict(now, "began a ", ToString(instant.action), " (instant ", instant.time, ")");
    }
    if (known != nullptr && known->is_completed()) continue;
    has_new_commit = true;
    ARROW_RETURN_NOT_OK(CheckGroups(now, instant, groups));
  }
  if (has_new_commit) {
    ARROW_ASSIGN_OR_RAISE(const auto old_columns, began.ReadSchema());
    ARROW_ASSIGN_OR_RAISE(const auto new_columns, now.ReadSchema());
    if (!old_columns->Equals(*new_columns)) return Conflict(now, "changed the table's columns");
  }
  ARROW_ASSIGN_OR_RAISE(const auto config, LoadTableConfig(now.table()));
  if (config && config->has_metadata_table) return Conflict(now, "built a metadata table");
  return Status::OK();
}

}  // namespace varlake::hudi
