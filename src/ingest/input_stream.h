#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>

#include "varlake/storage/read_meter.h"
#include "varlake/util/error.h"

namespace varlake {

/// The content of a file, or of standard input for "-", decompressed if it begins as gzip, zstd or
/// bzip2 do. The bytes as they are stored are added to `meter`.
Result<std::shared_ptr<arrow::io::InputStream>> OpenInput(const std::string& path,
                                                          std::shared_ptr<ReadMeter> meter);

}  // namespace varlake
