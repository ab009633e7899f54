#pragma once

#include <cstdint>
#include <optional>
#include <string>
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

/// The snapshot that the timeline describes (see Timeline::AsOf), by partition and file id. Of the
/// timeline's files it reads only replacecommits.
Result<std::vector<FileSlice>> ListFileSlices(const Timeline& timeline);

}  // namespace varlake::hudi
