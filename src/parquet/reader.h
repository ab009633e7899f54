#pragma once

#include <memory>

#include "varlake/expr/columnar_file.h"
#include "varlake/storage/file_range.h"
#include "varlake/util/error.h"

namespace varlake {

using ParquetFile = ColumnarFile;

/// Reads the footer. The schema is as stored, with Variants marked where the annotation or Spark's
/// footer schema says so. The row groups verify page checksums.
Result<ParquetFile> OpenParquet(FileRange range, std::shared_ptr<ReadMeter> meter);

}  // namespace varlake
