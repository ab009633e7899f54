#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "varlake/expr/column_use.h"
#include "varlake/expr/statistics.h"
#include "varlake/parquet/chunk_indexes.h"
#include "varlake/parquet/schema_node.h"

// What a row group's footer says about columns and Variant paths. Each file has its own layout, so
// paths are resolved here, per file.

namespace varlake {

/// A path whose last shredded node holds only scalars and residuals, so that its leaves can be read
/// as flat columns. See FollowedPath.
struct PathToFollow {
  ColumnUse use;
  size_t steps = 0;
  /// Those among the steps that enter lists.
  std::vector<uint32_t> indices;
  /// The node's `value` and `typed_value`, as far as they can hold something.
  std::vector<const SchemaNode*> leaves;
  bool ends_at_element = false;
  bool needs_metadata = false;
};

struct LeafSelection {
  /// Those of `leaves` and of `paths`.
  std::set<int> AllLeaves() const;

  std::vector<PathToFollow> paths;
  /// To be read as nested columns.
  std::set<int> leaves;
  /// Those among them that stay a dictionary if all their pages use it, such as Variant metadata.
  std::set<int> coded;
};

/// The leaves that the uses need. A residual that is NULL throughout is left out.
LeafSelection SelectLeaves(const SchemaNode& root, const parquet::RowGroupMetaData& row_group,
                           std::span<const ColumnUse> uses);

/// What is known beyond the footer.
struct IndexedRows {
  /// Must outlive the range.
  ChunkIndexes& indexes;
  /// Nothing for all of the row group.
  std::optional<RowSpan> part;
};

ValueRange RangeInRowGroup(const SchemaNode& root, const parquet::RowGroupMetaData& row_group,
                           const ColumnUse& use, const IndexedRows& rows);

}  // namespace varlake
