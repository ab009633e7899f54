#include "varlake/hudi/file_slice.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/partition.h"

// A snapshot needs no compaction plan. It is the newest committed base file and every log that
// belongs to that slice or a later one, and a later slice can only be a pending compaction's.

namespace varlake::hudi {
namespace {

using FileGroupId = std::pair<std::string, std::string>;

struct FileGroup {
  /// The committed base files of the greatest instant. Retried tasks can leave several.
  std::vector<DataFile> newest_bases;
  /// In merge order: by instant, version and write token.
  std::map<std::tuple<std::string, int, std::string>, DataFile> logs;
};

Result<std::set<FileGroupId>> ReplacedGroups(const Timeline& timeline) {
  std::set<FileGroupId> replaced;
  for (const Instant& instant : timeline.instants()) {
    if (instant.action != Action::kReplaceCommit || !instant.is_completed()) continue;
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, timeline.ReadCommit(instant));
    for (const auto& [partition, file_ids] : commit.replaced_file_ids) {
      for (const std::string& file_id : file_ids) replaced.emplace(partition, file_id);
    }
  }
  return replaced;
}

std::map<std::string, FileGroup> GroupFiles(const Timeline& timeline,
                                            const PartitionListing& listing) {
  const std::string folder = timeline.table().Path(listing.partition);
  std::map<std::string, FileGroup> groups;
  for (const FileEntry& entry : listing.files) {
    const auto file_of = [&](const std::string& time) {
      return DataFile{entry.name, JoinPath(folder, entry.name), time, entry.size};
    };
    if (const auto log = LogFileName::Parse(entry.name)) {
      groups[log->file_id].logs[{log->instant_time, log->version, log->write_token}] =
          file_of(log->instant_time);
    } else if (const auto base = BaseFileName::Parse(entry.name);
               base && timeline.IsCommitted(base->instant_time)) {
      std::vector<DataFile>& bases = groups[base->file_id].newest_bases;
      if (!bases.empty() && base->instant_time < bases[0].instant_time) continue;
      if (!bases.empty() && base->instant_time > bases[0].instant_time) bases.clear();
      bases.push_back(file_of(base->instant_time));
    }
  }
  return groups;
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

Status FillSlice(const Timeline& timeline, const FileGroup& group, FileSlice& slice) {
  if (!group.newest_bases.empty()) {
    ARROW_ASSIGN_OR_RAISE(slice.base_file,
                          ChooseBase(timeline, slice.partition, group.newest_bases));
    slice.base_instant_time = slice.base_file->instant_time;
  }
  for (const auto& [order, log] : group.logs) {
    if (FollowsBase(timeline, log, slice.base_instant_time)) slice.log_files.push_back(log);
  }
  if (!slice.base_file && !slice.log_files.empty()) {
    slice.base_instant_time = slice.log_files[0].instant_time;
  }
  return Status::OK();
}

}  // namespace

Result<std::vector<FileSlice>> ListFileSlices(const Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto replaced, ReplacedGroups(timeline));
  ARROW_ASSIGN_OR_RAISE(const auto partitions, ListPartitions(timeline.table()));
  std::vector<FileSlice> slices;
  for (const PartitionListing& listing : partitions) {
    for (const auto& [file_id, group] : GroupFiles(timeline, listing)) {
      if (replaced.contains({listing.partition, file_id})) continue;
      FileSlice slice{.partition = listing.partition, .file_id = file_id};
      ARROW_RETURN_NOT_OK(FillSlice(timeline, group, slice));
      if (slice.base_file || !slice.log_files.empty()) slices.push_back(std::move(slice));
    }
  }
  return slices;
}

}  // namespace varlake::hudi
