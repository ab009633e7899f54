#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/table/files/row_chunk.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/table/write/early_row_groups.h"
#include "varlake/table/write/resumption.h"
#include "varlake/table/write/routing.h"
#include "varlake/table/write/write_target.h"

namespace varlake {

/// Everything that one commit changes.
struct TableChange {
  /// A change of nothing. `table` is the target's, with the types that the write gives it. The
  /// caller holds the lock.
  static Result<TableChange> To(const WriteTarget& target, const Snapshot& table);

  /// The table's columns afterwards, without meta columns.
  std::shared_ptr<arrow::Schema> schema;
  /// The input, as RowSource::Load() gives it.
  std::vector<RowChunk> chunks;
  /// If that has any, `without_documents` is as RowSource::LoadWithoutDocuments() gives it.
  EarlyRowGroups early;
  std::vector<RowChunk> without_documents;
  Routing routing;
  /// The table's, before the change.
  Ledger ledger;
  /// Those that stand before the change. An overwrite has none.
  Tombstones tombstones;
  /// Null unless the commit records positions in its input.
  Resumption* resumption = nullptr;
  /// Its number, if this is only one task's share of the commit.
  int64_t task = 0;
};

/// Writes the files and publishes them. Gives `summary` the instant, unless there is nothing to
/// change. The caller holds the lock, and has prepared `target`.
Status CommitChange(const WriteTarget& target, TableChange change, WriteSummary& summary);

/// Runs what a commit has made due, with the lock still held. What fails becomes a warning.
void RunUpkeepAfterWrite(const WriteTarget& target, WriteSummary& summary);

}  // namespace varlake
