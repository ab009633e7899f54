#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "varlake/parquet/leaf_decoder.h"
#include "varlake/util/error.h"

namespace varlake {

inline constexpr size_t kMostPickedLists = 4;

struct PickedLeaf {
  std::shared_ptr<arrow::ArrayData> values;
  /// Under lists, a bitmap of the rows in which the leaf's parent is there. May be null for all.
  std::shared_ptr<arrow::Buffer> reached;
};

/// Reads the next rows of an optional leaf, however deep it lies, as a flat column with one slot a
/// row. `indices` has one for each list above the leaf, outermost first.
Result<PickedLeaf> PickLeaf(LeafDecoder& decoder, std::span<const uint32_t> indices, int64_t rows);

}  // namespace varlake
