#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "varlake/expr/column_use.h"
#include "varlake/lazy_array.h"
#include "varlake/util/error.h"

namespace varlake {

/// A column that is left in its file's encoding. Conditions are tested on that encoding, and only
/// the rows that an expression needs are decoded.
struct EncodedColumn {
  /// Either a top-level column, which then serves every use below it, or a path in a Variant.
  ColumnUse use;
  /// A row for each of the batch's. For a path, its `typed_value`: the path has no residual, and is
  /// missing where this is NULL.
  LazyArrayPtr values;
};

/// Some rows as one file holds them.
struct StoredBatch {
  /// What is not in `encoded`. It may have no columns, but has the batch's length.
  std::shared_ptr<arrow::RecordBatch> flat;
  std::vector<EncodedColumn> encoded;
};

/// The batches of a row group in order. The caller knows how many there are.
class StoredBatchReader {
 public:
  virtual ~StoredBatchReader() = default;
  /// May come before all else, to say which batches will be read and not skipped.
  virtual void WillRead(const std::vector<bool>& /*batches*/) {}
  virtual Result<StoredBatch> Next() = 0;
  /// Passes over a batch of which no row is needed.
  virtual Status Skip() { return Next().status(); }
};

}  // namespace varlake
