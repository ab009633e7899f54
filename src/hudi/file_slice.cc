#include "varlake/hudi/file_slice.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "varlake/hudi/clean.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/partition.h"
#include "varlake/hudi/rolled_back.h"

// A snapshot needs no compaction plan. It is the newest committed base file and every log that
// belongs to that slice or a later one, and a later slice can only be a pending compaction's.

namespace varlake::hudi {
namespace {

/// A replacecommit is archived only once its groups are gone, or end in a file without rows.
Result<std::set<FileGroupId>> ReplacedGroups(const Timeline& timeline) {
  std::set<FileGroupId> replaced;
  for (const Instant& instant : timeline.instants()) {
    if (instant.action != Action::kReplaceCommit || !timeline.IsCommitted(instant.time) ||
        timeline.IsArchived(instant)) {
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, timeline.ReadCommit(instant));
    for (const auto& [partition, file_ids] : commit.replaced_file_ids) {
      for (const std::string& file_id : file_ids) replaced.emplace(partition, file_id);
    }
  }
  return replaced;
}

/// The committed base files of the greatest instant. Retried tasks can leave several.
std::vector<DataFile> NewestBases(const Timeline& timeline, const FileGroup& group) {
  std::vector<DataFile> newest;
  for (const DataFile& base : group.bases) {
    if (!newest.empty() && base.instant_time < newest[0].instant_time) continue;
    if (!timeline.IsCommitted(base.instant_time)) continue;
    if (!newest.empty() && base.instant_time > newest[0].instant_time) newest.clear();
    newest.push_back(base);
  }
  return newest;
}

/// A log requested before a base file belongs to its slice if it completed after. For an archived
/// log only the archive can tell, so that is read from the oldest such base file on.
Result<Timeline> WithCompletionTimes(const Timeline& timeline, const FileGroups& groups) {
  if (timeline.config().version < 8) return timeline;
  std::optional<std::string> since;
  for (const auto& [id, group] : groups) {
    const std::vector<DataFile> bases = NewestBases(timeline, group);
    if (bases.empty() || (since && *since <= bases[0].instant_time)) continue;
    const auto is_in_doubt = [&](const auto& log) {
      const std::string& time = log.second.instant_time;
      return time < bases[0].instant_time && timeline.FindWrite(time) == nullptr &&
             timeline.IsCommitted(time);
    };
    if (std::ranges::any_of(group.logs, is_in_doubt)) since = bases[0].instant_time;
  }
  return since ? timeline.WithArchive(*since) : timeline;
}

/// Of the attempts at one base file, the one that its commit names.
Result<DataFile> ChooseBase(const Timeline& timeline, const std::string& partition,
                            const std::vector<DataFile>& attempts) {
  const Instant* write = timeline.FindWrite(attempts[0].instant_time);
  if (attempts.size() == 1 || write == nullptr) return attempts.back();
  ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, timeline.ReadCommit(*write));
  for (const DataFile& file : attempts) {
    if (std::ranges::count(commit.stats, JoinPath(partition, file.name), &WriteStat::path) > 0) {
      return file;
    }
  }
  return attempts.back();
}

bool FollowsBase(const Timeline& timeline, const DataFile& log, std::string_view base_time) {
  if (timeline.config().version >= 8) {
    const std::optional<std::string> completed = timeline.CompletionTime(log.instant_time);
    return completed && *completed >= base_time;
  }
  // The name tells only the slice; which blocks are committed is found when the log is read.
  if (log.instant_time < base_time) return false;
  const Instant* write = timeline.FindWrite(log.instant_time);
  return timeline.IsCommitted(log.instant_time) ||
         (write != nullptr && write->action == Action::kCompaction);
}

/// Leaves out what is neither a base file nor a log.
void AddFile(const TableLocation& table, const std::string& partition, const std::string& name,
             int64_t size, FileGroups& groups) {
  const auto group_of = [&](const std::string& file_id) -> FileGroup& {
    const FileGroupId id(partition, file_id);
    return groups.try_emplace(id, id).first->second;
  };
  const auto file_of = [&](const std::string& time) {
    return DataFile{name, JoinPath(table.Path(partition), name), time, size};
  };
  if (const auto log = LogFileName::Parse(name)) {
    group_of(log->file_id).logs[{log->instant_time, log->version, log->write_token}] =
        file_of(log->instant_time);
  } else if (const auto base = BaseFileName::Parse(name)) {
    group_of(base->file_id).bases.push_back(file_of(base->instant_time));
  }
}

/// The files that commits name, without the groups whose replacement has been archived.
Result<FileGroups> NamedFiles(const Timeline& timeline, std::span<const Instant* const> writes) {
  FileGroups named;
  for (const Instant* write : writes) {
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, timeline.ReadCommit(*write));
    for (const WriteStat& stat : commit.stats) {
      const std::optional<DataFile> file = FileOfStat(timeline.table(), stat);
      if (file) AddFile(timeline.table(), stat.partition, file->name, file->size, named);
    }
    if (!timeline.IsArchived(*write)) continue;
    for (const auto& [partition, file_ids] : commit.replaced_file_ids) {
      for (const std::string& file_id : file_ids) named.erase({partition, file_id});
    }
  }
  return named;
}

bool IsRetired(const FileSlice& slice) {
  return slice.log_files.empty() && IsRetirement(slice.base_file->name);
}

}  // namespace

Result<std::optional<FileSlice>> FileGroup::SliceIn(const Timeline& timeline) const {
  FileSlice slice{.partition = id.first, .file_id = id.second};
  if (const std::vector<DataFile> attempts = NewestBases(timeline, *this); !attempts.empty()) {
    ARROW_ASSIGN_OR_RAISE(slice.base_file, ChooseBase(timeline, slice.partition, attempts));
    slice.base_instant_time = slice.base_file->instant_time;
  }
  for (const auto& [order, log] : logs) {
    if (FollowsBase(timeline, log, slice.base_instant_time)) slice.log_files.push_back(log);
  }
  if (slice.base_file) return slice;
  if (slice.log_files.empty()) return std::nullopt;
  slice.base_instant_time = slice.log_files[0].instant_time;
  return slice;
}

Result<FileGroups> ListFileGroups(const TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(const auto partitions, ListPartitions(table));
  ARROW_ASSIGN_OR_RAISE(const auto rolled_back, RolledBackTimes(table));
  FileGroups groups;
  for (const PartitionListing& listing : partitions) {
    for (const FileEntry& entry : listing.files) {
      if (!rolled_back.empty() && rolled_back.contains(TimeOfDataFile(entry.name).value_or("")))
        continue;
      AddFile(table, listing.partition, entry.name, entry.size, groups);
    }
  }
  return groups;
}

std::optional<DataFile> FileOfStat(const TableLocation& table, const WriteStat& stat) {
  const std::string name = stat.path.substr(stat.path.rfind('/') + 1);
  const std::string relative = JoinPath(stat.partition, name);
  const auto log = LogFileName::Parse(name);
  const auto base = BaseFileName::Parse(name);
  if ((!log && !base) || !IsDataPath(relative)) return std::nullopt;
  return DataFile{name, table.Path(relative), log ? log->instant_time : base->instant_time,
                  std::max<int64_t>(stat.file_size, 0)};
}

Status AddLostFiles(const Timeline& timeline, size_t commits, FileGroups& groups) {
  const std::vector<const Instant*> writes = timeline.CommittedWrites();
  ARROW_ASSIGN_OR_RAISE(
      FileGroups named,
      NamedFiles(timeline, std::span(writes).last(std::min(commits, writes.size()))));
  for (auto& [id, files] : named) {
    FileGroup& group = groups.try_emplace(id, id).first->second;
    for (const auto& [order, log] : files.logs) {
      DataFile& known = group.logs.try_emplace(order, log).first->second;
      known.size = std::max(known.size, log.size);
    }
    std::set<std::string> listed;
    for (const DataFile& base : group.bases) listed.insert(base.name);
    for (DataFile& base : files.bases) {
      if (!listed.contains(base.name)) group.bases.push_back(std::move(base));
    }
  }
  return Status::OK();
}

Result<std::vector<FileSlice>> ListFileSlices(const Timeline& timeline, size_t checked_commits) {
  ARROW_ASSIGN_OR_RAISE(const auto replaced, ReplacedGroups(timeline));
  ARROW_ASSIGN_OR_RAISE(auto groups, ListFileGroups(timeline.table()));
  ARROW_RETURN_NOT_OK(AddLostFiles(timeline, checked_commits, groups));
  for (const FileGroupId& id : replaced) groups.erase(id);
  ARROW_ASSIGN_OR_RAISE(const Timeline known, WithCompletionTimes(timeline, groups));
  std::vector<FileSlice> slices;
  for (const auto& [id, group] : groups) {
    ARROW_ASSIGN_OR_RAISE(std::optional<FileSlice> slice, group.SliceIn(known));
    if (slice && !IsRetired(*slice)) slices.push_back(std::move(*slice));
  }
  return slices;
}

}  // namespace varlake::hudi
