#pragma once

#include <cstdint>
#include <vector>

#include "varlake/util/row_selection.h"

namespace varlake {

/// The selected rows of a row group, in batches of one size but for the last.
struct SelectedBatches {
  int64_t total_rows = 0;
  int64_t batch_rows = 0;
  std::vector<RowSelection> selections;
};

/// The same rows in smaller batches where few are selected, as a batch is decoded whole.
SelectedBatches Rebatch(SelectedBatches batches);

}  // namespace varlake
