#pragma once

#include <arrow/type_fwd.h>

#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"

namespace varlake {

/// Whether `layout` gives typed columns to about as many values of these unshredded Variants as one
/// that is inferred from them would. It goes by a sample of each batch's first column.
Result<bool> LayoutFits(const Layout& layout, const arrow::RecordBatchVector& batches);

}  // namespace varlake
