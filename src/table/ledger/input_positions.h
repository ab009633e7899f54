#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "varlake/hudi/table_location.h"
#include "varlake/ingest/inputs.h"

namespace varlake {

/// Enough of the first `extent` bytes of a file to know them again.
struct FilePrint {
  static constexpr int64_t kLeadBytes = 1024;

  /// Nothing if the file is missing or shorter than that.
  static Result<std::optional<FilePrint>> Of(const std::string& path, int64_t extent);

  bool operator==(const FilePrint&) const = default;

  int64_t extent = 0;
  /// HashBytes() of the first kLeadBytes, or of all if they are fewer.
  uint64_t lead = 0;
  /// Of the first and the last 64 KiB.
  uint64_t ends = 0;
};

/// How much of one file a table has taken.
struct TakenFile {
  bool operator==(const TakenFile&) const = default;

  InputCursor cursor;
  /// Of the file, just before it was opened.
  int64_t size = 0;
  FilePrint print;
};

/// The files that a table has taken input from, by absolute path. A commit holds the latest few
/// itself, and names a file with the others.
class InputPositions {
 public:
  /// `lines` is Ledger::positions.
  static Result<InputPositions> Load(const hudi::TableLocation& table, std::string_view lines);

  const std::map<std::string, TakenFile>& files() const { return files_; }

  std::optional<TakenFile> Find(const std::string& path) const;
  void Set(const std::string& path, const std::optional<TakenFile>& taken);

  /// Gives the Ledger::positions for the commit at `instant`, after syncing any file they name.
  Result<std::string> Store(const hudi::TableLocation& table, const std::string& instant);

 private:
  Status AddLine(std::string_view line);
  Status AddOlder(std::string_view content);

  std::map<std::string, TakenFile> files_;
  /// The ledger's file with the older ones. Empty if there is none.
  std::string older_;
  /// What differs from that file, by path.
  std::set<std::string> recent_;
};

}  // namespace varlake
