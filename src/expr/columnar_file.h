#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <vector>

#include "varlake/expr/row_group.h"

namespace varlake {

/// A Parquet or Vortex file whose footer has been read.
struct ColumnarFile {
  /// With Variants marked.
  std::shared_ptr<arrow::Schema> schema;
  /// They fetch only the leaf columns that the uses need.
  std::vector<RowGroupPtr> row_groups;
  /// Set where `schema` does not show how Variants are shredded, since that may differ within the
  /// file. Gives a schema that shows it for the first rows.
  std::function<Result<std::shared_ptr<arrow::Schema>>()> read_shredded_schema;
};

}  // namespace varlake
