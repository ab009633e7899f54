#pragma once

#include <memory>

#include "varlake/expr/columnar_file.h"
#include "varlake/storage/file_range.h"
#include "varlake/util/error.h"

namespace varlake {

/// Reads the footer of a Parquet or Vortex file, whatever it is called.
Result<ColumnarFile> OpenDataFile(const FileRange& range, const std::shared_ptr<ReadMeter>& meter);

}  // namespace varlake
