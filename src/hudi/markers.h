#pragma once

#include <string>
#include <vector>

#include "varlake/hudi/table_location.h"

namespace varlake::hudi {

/// The direct markers of one write: an empty file under `.hoodie/.temp/<instant>/` for each data
/// file, made before it, so that a rollback finds them all without listing the table.
class Markers {
 public:
  Markers(TableLocation table, std::string instant_time);

  /// The instant times that have a marker folder.
  static Result<std::vector<std::string>> ListInstants(const TableLocation& table);

  Status PreparePartition(const std::string& partition) const;

  /// `path` is relative to the base path, and must name a data file of this write. Thread-safe.
  Status Add(const std::string& path) const;

  /// Removes nothing if any marker is not a direct one for a data file of this write.
  Status RemoveMarkedFiles() const;

  /// Removes the markers themselves.
  Status Clear() const;

 private:
  bool IsOwnDataFile(const std::string& path) const;
  Status ListMarkedFiles(const std::string& partition, std::vector<std::string>& paths) const;

  TableLocation table_;
  std::string instant_time_;
  std::string folder_;
};

}  // namespace varlake::hudi
