#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "varlake/hudi/timeline.h"

namespace varlake {

/// What a table knows beside its rows. Each of Varlake's commits holds all of it in its
/// `extraMetadata`, so it changes in one step with the rows, and the latest such commit is enough.
struct Ledger {
  /// Looks past the commits of other engines, into the archive if need be.
  static Result<Ledger> Read(const hudi::Timeline& timeline);

  /// Nothing if another engine made the commit.
  static Result<std::optional<Ledger>> Of(const hudi::CommitMetadata& commit);

  Status StoreIn(hudi::CommitMetadata& commit, const hudi::TableLocation& table) const;

  /// Removes the ledger's files that this one, which is the latest, does not name. What cannot be
  /// removed stays until the next time.
  void RemoveOtherFiles(const hudi::TableLocation& table) const;

  bool operator==(const Ledger&) const = default;

  /// A line for each file of Tombstones, which begins with its name.
  std::string tombstones;
  /// See InputPositions. A line that begins with a digit is the name of a file with more lines.
  std::string positions;
  /// See RecentDeletes::Unanswered().
  std::string unanswered_deletes;
};

/// Where the ledger's file `name` is. The folder itself, if that is empty.
std::string LedgerPath(const hudi::TableLocation& table, std::string_view name = "");

/// Makes room for a new file of the ledger, and gives its path.
Result<std::string> PrepareLedgerFile(const hudi::TableLocation& table, std::string_view name);

/// Whether this is an instant and then `extension`, and so cannot lead out of the ledger's folder.
bool IsLedgerFileName(std::string_view name, std::string_view extension);

}  // namespace varlake
