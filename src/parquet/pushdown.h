#pragma once

#include <set>
#include <span>
#include <vector>

#include "varlake/expr/column_use.h"
#include "varlake/expr/statistics.h"
#include "varlake/parquet/schema_node.h"

namespace parquet {
class RowGroupMetaData;
}

// What a row group's footer says about columns and Variant paths. Each file has its own layout, so
// paths are resolved here, per file.

namespace varlake {

struct LeafSelection {
  std::set<int> leaves;
  /// Those among them that are a Variant's metadata.
  std::set<int> metadata;
};

/// The leaves that the uses need. A residual that is NULL throughout is left out.
LeafSelection SelectLeaves(const SchemaNode& root, const parquet::RowGroupMetaData& row_group,
                           std::span<const ColumnUse> uses);

ValueRange RangeInRowGroup(const SchemaNode& root, const parquet::RowGroupMetaData& row_group,
                           const ColumnUse& use);

}  // namespace varlake
