#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/shredding/layout.h"
#include "varlake/table/inspect/table_pins.h"
#include "varlake/table/snapshot.h"
#include "varlake/table/table_spec.h"

namespace varlake {

class Coordinator;

/// The table that a write goes to, and the options that hold for the write.
struct WriteTarget {
  /// Changes nothing. Refuses a table that a commit of ours would harm, and options that
  /// contradict it.
  static Result<WriteTarget> Open(const hudi::TableLocation& location, const WriteOptions& options);

  /// With the lock held: creates the table, with these columns, or clears the way for a commit.
  Status Prepare(const std::shared_ptr<arrow::Schema>& schema);

  /// With meta columns. Null until the first commit, whose rows decide the path columns' types.
  const arrow::Schema* stored_schema() const;

  hudi::TableLocation location;
  /// Null if there is none yet.
  std::shared_ptr<const Snapshot> table;
  /// With the columns that the write declares.
  TableSpec spec;
  WriteOptions options;
  /// The table's and the write's own.
  TablePins pins;
  /// With the pins.
  Layouts forced_layouts;
  /// Null unless other processes write the files.
  const Coordinator* coordinator = nullptr;
};

}  // namespace varlake
