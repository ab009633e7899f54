#pragma once

#include <memory>

#include "varlake/expr/columnar_file.h"
#include "varlake/storage/file_range.h"
#include "varlake/util/error.h"

namespace varlake {

/// Reads the footer. The schema has Variants unshredded, since each chunk has its own layout.
Result<ColumnarFile> OpenVortex(FileRange range, const std::shared_ptr<ReadMeter>& meter);

}  // namespace varlake
