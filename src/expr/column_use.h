#pragma once

#include <string>
#include <vector>

#include "varlake/variant/path.h"

namespace varlake {

/// A part of a row that an expression reads. Nothing else has to be fetched for it.
struct ColumnUse {
  /// A top-level column, then the struct members below it: {"s", "inner"}.
  std::vector<std::string> column;
  /// Where that names a Variant, the path within it. Empty for all of the column.
  VariantPath path;

  bool operator==(const ColumnUse&) const = default;
};

}  // namespace varlake
