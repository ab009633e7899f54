#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "varlake/vortex/layouts/layout.h"
#include "varlake/vortex/source.h"

namespace varlake::vortex {

/// All that the end of a file says. Safe to share.
struct Footer {
  static Result<std::shared_ptr<const Footer>> Read(std::unique_ptr<Source> source);

  /// The members that lead from the root to a top-level column.
  std::vector<size_t> MembersOf(size_t column) const;

  std::unique_ptr<Source> source;
  BufferPtr layout_bytes;
  LayoutPtr layout;
  /// The root, or if that is not a struct, one whose only field is the root, named "value".
  DType columns;
  /// With Variants unshredded.
  std::shared_ptr<arrow::Schema> schema;
  mutable RecentArrays recent;
};

}  // namespace varlake::vortex
