#include "varlake/hudi/markers.h"

#include <arrow/io/interfaces.h>

#include "varlake/hudi/cdc.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/partition.h"

namespace varlake::hudi {
namespace {

constexpr std::string_view kMarkersFolder = ".temp";
constexpr std::string_view kCreateSuffix = ".marker.CREATE";
constexpr std::string_view kMergeSuffix = ".marker.MERGE";

/// The name of the file that a marker stands for, or "".
std::string_view MarkedName(std::string_view marker) {
  for (const std::string_view suffix : {kCreateSuffix, kMergeSuffix}) {
    if (marker.ends_with(suffix)) return marker.substr(0, marker.size() - suffix.size());
  }
  return "";
}

}  // namespace

Markers::Markers(TableLocation table, std::string instant_time)
    : table_(std::move(table)),
      instant_time_(std::move(instant_time)),
      folder_(JoinPath(table_.MetaPath(kMarkersFolder), instant_time_)) {}

Result<std::vector<std::string>> Markers::ListInstants(const TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(table.MetaPath(kMarkersFolder)));
  std::vector<std::string> times;
  for (const FileEntry& entry : entries) {
    if (entry.is_folder && !entry.is_link) times.push_back(entry.name);
  }
  return times;
}

Status Markers::PreparePartition(const std::string& partition) const {
  return table_.storage->CreateFolders(JoinPath(folder_, partition));
}

Status Markers::Add(const std::string& path) const {
  if (!IsOwnDataFile(path)) {
    return Status::Invalid(Quoted(path), " is not a base or log file of the write ", instant_time_);
  }
  ARROW_ASSIGN_OR_RAISE(const auto marker,
                        table_.storage->Create(JoinPath(folder_, path).append(kCreateSuffix)));
  return marker->Close();
}

Status Markers::RemoveMarkedFiles() const {
  std::vector<std::string> paths;
  ARROW_RETURN_NOT_OK(ListMarkedFiles("", paths));
  for (const std::string& path : paths) {
    ARROW_RETURN_NOT_OK(table_.storage->Remove(table_.Path(path)));
  }
  return Status::OK();
}

Status Markers::Clear() const { return table_.storage->RemoveTree(folder_); }

bool Markers::IsOwnDataFile(const std::string& path) const {
  if (!IsDataPath(path)) return false;
  std::string name = path.substr(path.rfind('/') + 1);
  if (name.ends_with(kCdcSuffix)) name.resize(name.size() - kCdcSuffix.size());
  if (const auto base = BaseFileName::Parse(name)) return base->instant_time == instant_time_;
  const auto log = LogFileName::Parse(name);
  return log && log->instant_time == instant_time_;
}

Status Markers::ListMarkedFiles(const std::string& partition,
                                std::vector<std::string>& paths) const {
  const std::string folder = JoinPath(folder_, partition);
  ARROW_ASSIGN_OR_RAISE(const auto entries, table_.storage->List(folder));
  for (const FileEntry& entry : entries) {
    if (entry.is_folder) {
      ARROW_RETURN_NOT_OK(ListMarkedFiles(JoinPath(partition, entry.name), paths));
    } else if (!entry.name.ends_with(".crc")) {  // Hadoop's checksum of a marker.
      paths.push_back(JoinPath(partition, MarkedName(entry.name)));
      if (!IsOwnDataFile(paths.back())) {
        return Status::Invalid(JoinPath(folder, entry.name),
                               " does not mark a file of this write, so nothing was removed");
      }
    }
  }
  return Status::OK();
}

}  // namespace varlake::hudi
