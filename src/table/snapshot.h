#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <vector>

#include "varlake/hudi/file_slice.h"
#include "varlake/hudi/timeline.h"
#include "varlake/util/error.h"

namespace varlake {

/// A table at one moment.
struct Snapshot {
  /// Null if there is no table.
  static Result<std::shared_ptr<const Snapshot>> Open(const hudi::TableLocation& table);

  /// The table that its timeline, or a view of that, describes.
  static Result<std::shared_ptr<const Snapshot>> Of(hudi::Timeline timeline);

  const hudi::TableConfig& config() const { return timeline.config(); }

  hudi::Timeline timeline;
  /// With Hudi's meta columns.
  std::shared_ptr<arrow::Schema> schema;
  std::vector<hudi::FileSlice> slices;
};

}  // namespace varlake
