#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/table/files/row_chunk.h"
#include "varlake/table/write/routing.h"
#include "varlake/table/write/write_target.h"

namespace varlake {

/// Everything that one commit changes.
struct TableChange {
  /// The table's columns afterwards, without meta columns.
  std::shared_ptr<arrow::Schema> schema;
  /// The input, as RowSource::Load() gives it.
  std::vector<RowChunk> chunks;
  Routing routing;
};

/// Writes the files and publishes them. Gives `summary` the instant, unless there is nothing to
/// change. The caller holds the lock, and has prepared `target`.
Status CommitChange(const WriteTarget& target, TableChange change, WriteSummary& summary);

/// Runs what a commit has made due, with the lock still held. What fails becomes a warning.
void RunUpkeepAfterWrite(const WriteTarget& target, WriteSummary& summary);

}  // namespace varlake
