#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "varlake/hudi/file_slice.h"
#include "varlake/table/inspect/findings.h"

namespace varlake {

/// What a table's commits, archived ones too, say of its files.
struct CommitRecord {
  struct File {
    enum class Kind : uint8_t { kBase, kLog, kChanges };

    Kind kind = Kind::kBase;
    hudi::FileGroupId group;
    /// The last write that named it. Before version 8, several append to one log.
    hudi::Instant write;
    int64_t size = 0;
    int64_t rows = 0;
    /// Empty if another engine wrote it, or a Varlake that recorded none.
    std::string checksum;
  };

  /// Reads every completed instant, and reports those that are damaged or do not fit together.
  /// `timeline` has its archive.
  static CommitRecord Read(const hudi::Timeline& timeline, Findings& findings);

  /// The write that took a file out of the snapshot, if one has.
  std::optional<std::string> RetiredAt(const std::string& path, int table_version) const;

  /// By path, relative to the table.
  std::map<std::string, File> files;
  /// The times of each group's base files, and of the write that replaced the group.
  std::map<hudi::FileGroupId, std::set<std::string>> bases;
  std::map<hudi::FileGroupId, std::string> replacements;
  /// The writes whose metadata could be read.
  std::set<std::string> writes;
};

}  // namespace varlake
