#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "varlake/storage/read_meter.h"
#include "varlake/storage/storage.h"
#include "varlake/util/error.h"

namespace varlake {

/// A file, or a part of one that is a file in its own right, as in a Hudi log. Holds nothing open.
struct FileRange {
  std::shared_ptr<Storage> storage;
  std::string path;
  int64_t offset = 0;
  int64_t length = 0;

  /// Positions count from the range's start. What is read is added to `meter`.
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(std::shared_ptr<ReadMeter> meter) const;
};

}  // namespace varlake
