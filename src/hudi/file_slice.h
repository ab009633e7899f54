#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "varlake/hudi/timeline.h"

namespace varlake::hudi {

struct DataFile {
  std::string name;
  /// The whole path, for Storage.
  std::string path;
  /// The time in its name.
  std::string instant_time;
  int64_t size = 0;
};

/// The files that hold the rows of one file group in one snapshot.
struct FileSlice {
  std::string partition;
  std::string file_id;
  /// The base file's instant, or the first log's if there is none.
  std::string base_instant_time;
  std::optional<DataFile> base_file;
  /// In merge order. They include the logs on both sides of a pending compaction.
  std::vector<DataFile> log_files;
};

/// A partition and a file id.
using FileGroupId = std::pair<std::string, std::string>;

/// Every stored file of one file group, whether or not it is committed or current.
struct FileGroup {
  FileGroupId id;
  std::vector<DataFile> bases;
  /// In merge order: by instant, version and write token.
  std::map<std::tuple<std::string, int, std::string>, DataFile> logs;

  /// Its files in the timeline's snapshot, unless a replacecommit has retired the group. Nothing if
  /// there are none. The timeline must have the archive, if that knows any of the logs.
  Result<std::optional<FileSlice>> SliceIn(const Timeline& timeline) const;
};

using FileGroups = std::map<FileGroupId, FileGroup>;

Result<FileGroups> ListFileGroups(const TableLocation& table);

/// Adds the files that the timeline's last `commits` writes name, where the listing lacks them. A
/// read that needs a lost file then fails, instead of giving fewer or older rows.
Status AddLostFiles(const Timeline& timeline, size_t commits, FileGroups& groups);

/// The base or log file of a write stat. Nothing if it names none within the table.
std::optional<DataFile> FileOfStat(const TableLocation& table, const WriteStat& stat);

/// The snapshot that the timeline describes (see Timeline::AsOf), by partition and file id. Of the
/// timeline's files it reads replacecommits, the archive if a log's slice depends on it, and
/// `checked_commits` for AddLostFiles().
Result<std::vector<FileSlice>> ListFileSlices(const Timeline& timeline, size_t checked_commits = 0);

}  // namespace varlake::hudi
