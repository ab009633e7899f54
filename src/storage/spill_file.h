#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "varlake/storage/descriptor.h"
#include "varlake/util/error.h"
#include "varlake/util/parallel.h"

namespace varlake {

/// Room on disk for what does not fit in memory. The file is made in $TMPDIR on first use and has
/// no name, so nothing is left however the process ends. Thread-safe.
class SpillFile {
 public:
  struct Extent {
    int64_t offset = 0;
    int64_t size = 0;
  };

  /// Stores the parts end to end.
  Result<Extent> Write(std::span<const std::string_view> parts);
  Result<std::shared_ptr<arrow::Buffer>> Read(Extent extent);

  /// By which it can be opened on the local storage, while it lasts.
  Result<std::string> Path();

 private:
  Result<Descriptor*> File();

  Lazy<Descriptor> file_;
  std::atomic<int64_t> end_ = 0;
};

}  // namespace varlake
