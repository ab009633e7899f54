#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "varlake/storage/storage.h"

namespace varlake {

bool HasWildcard(std::string_view text);

/// Markers, checksums and files that are still being written, by Hadoop's convention.
bool IsHidden(const FileEntry& entry);

/// Refuses a folder with these entries if it is a table's, whose files hold replaced and
/// uncommitted rows too.
Status CheckNotOfTable(const std::string& folder, const std::vector<FileEntry>& entries);

struct PatternMatch {
  std::string path;
  FileEntry entry;
};

/// The files and folders that a glob names, by name. A wildcard picks none from within a table.
Result<std::vector<PatternMatch>> MatchPattern(Storage& storage, const std::string& pattern);

}  // namespace varlake
