#pragma once

#include <cstdint>
#include <span>

#include "varlake/shredding/split_group.h"
#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

/// A value on its way down a layout.
struct ShredItem {
  void AddAsResidual(SplitGroup& group) const {
    group.residual_slots.push_back(slot);
    group.residuals.push_back(value.bytes());
  }

  VariantValue value;
  int32_t slot;   ///< In the group that it has reached.
  int32_t names;  ///< Which of the shredder's name tables reads its field ids.
};

/// Fills a group whose type has a fixed width. Items that it cannot hold exactly are residuals.
///
/// A value keeps its kind: an integer does not enter a decimal column, nor the other way round,
/// since schema_of_variant would then depend on the layout.
Status SplitNumbers(std::span<const ShredItem> items, SplitGroup& group);

}  // namespace varlake
