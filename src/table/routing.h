#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/hudi/delete_block.h"
#include "varlake/table.h"
#include "varlake/table/row_source.h"
#include "varlake/table/snapshot.h"

namespace varlake {

/// Where each staged row goes.
struct Routing {
  /// A number below `partitions.size()` is a new file group in that partition. One from there up
  /// is a log of the snapshot's slice with the rest for its index. A row that lost is kNowhere.
  std::vector<int32_t> destination_of_row;
  std::vector<std::string> partitions;
  /// By slice: keys that have moved to another partition.
  std::vector<std::vector<hudi::DeletedKey>> deletes;
  /// By slice, in no order: the position (see StoredRow) of every current row that the write
  /// replaces or deletes, and of no other. Readers rely on it in place of comparing keys.
  std::vector<std::vector<int64_t>> superseded;

  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t stale = 0;
  int64_t escaped_keys = 0;
};

/// Decides which version of each key wins, among the input and the table. A key is unique across
/// partitions. Rows that lose are never written.
Result<Routing> RouteRows(const RowSource& source, const std::shared_ptr<const Snapshot>& table,
                          const Resources& resources);

}  // namespace varlake
