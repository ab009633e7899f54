#pragma once

#include <arrow/type.h>

#include "varlake/shredding/layout.h"
#include "varlake/variant/arrow_type.h"

// The layout `unmarked` stores a Variant as a plain group of metadata and value, as Hudi does on
// Spark 4.0. Parquet for Java before 1.16 cannot open a file that has the VARIANT annotation.

namespace varlake {

inline constexpr char kUnmarked[] = "unmarked";

inline Layout UnmarkedLayout() { return VariantField(kUnmarked); }

inline bool IsUnmarked(const Layout& layout) {
  return IsVariant(*layout) && layout->name() == kUnmarked;
}

}  // namespace varlake
