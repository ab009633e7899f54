#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "varlake/expr/row_group.h"
#include "varlake/storage/file_range.h"
#include "varlake/util/error.h"

namespace varlake {

struct ParquetFile {
  /// As stored. Variants are marked where the annotation or Spark's footer schema says so.
  std::shared_ptr<arrow::Schema> schema;
  /// They fetch only the leaf columns that the uses need, and verify page checksums.
  std::vector<RowGroupPtr> row_groups;
};

/// Reads the footer.
Result<ParquetFile> OpenParquet(FileRange range, std::shared_ptr<ReadMeter> meter);

}  // namespace varlake
