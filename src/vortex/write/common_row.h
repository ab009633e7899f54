#pragma once

#include <optional>
#include <string>

#include "varlake/vortex/write/column.h"

namespace varlake::vortex {

/// A value that nearly all rows of a column of lists, maps or structs have.
struct CommonRow {
  /// As a ScalarValue message. Never NULL.
  std::string scalar;
  /// The rows that differ.
  Bitmap others;
};

/// Nothing if a sample shows no such value, or a large one. The column has no Variant in it.
std::optional<CommonRow> FindCommonRow(const Column& column);

}  // namespace varlake::vortex
