#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/hudi/delete_block.h"
#include "varlake/table.h"
#include "varlake/table/ledger/tombstones.h"
#include "varlake/table/snapshot.h"
#include "varlake/table/write/row_source.h"

namespace varlake {

/// What a write does to one file slice.
struct SliceEdit {
  bool changes_rows() const { return !superseded.empty() || inserts != 0; }

  /// Ascending: the position (see StoredRow) of every current row that the write replaces or
  /// deletes, and of no other. Readers rely on it in place of comparing keys.
  std::vector<int64_t> superseded;
  /// The keys of those that no new row replaces here. Only a log needs them.
  std::vector<hudi::DeletedKey> deletes;
  int64_t updates = 0;
  /// New keys. They never go into a log, so with any the slice gets a new base file.
  int64_t inserts = 0;
  /// A row stays although one with its key goes, which a log cannot say either.
  bool spares_a_double = false;
};

/// Where each staged row goes.
struct Routing {
  size_t DestinationOfSlice(size_t slice) const { return partitions.size() + slice; }

  /// A number below `partitions.size()` is a new file group in that partition. One from there up
  /// is a slice of the snapshot. A row that lost, or that only names a key to delete, is kNowhere.
  std::vector<int32_t> destination_of_row;
  std::vector<std::string> partitions;
  /// By slice.
  std::vector<SliceEdit> edits;
  /// What the deletes leave, also those that found no row.
  std::vector<TombstoneList> tombstones;
  /// Only its counts.
  WriteSummary counts;
  int64_t escaped_keys = 0;
};

/// Decides which version of each key wins, among the input, the table and its tombstones. A key is
/// unique across partitions, or in a table that another engine created, within each. Rows that lose
/// are never written.
Result<Routing> RouteRows(const RowSource& source, const std::shared_ptr<const Snapshot>& table,
                          const Tombstones& tombstones, const Resources& resources);

}  // namespace varlake
