#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "varlake/parquet/footer.h"
#include "varlake/parquet/pushdown.h"
#include "varlake/util/error.h"

namespace varlake {

/// The selected leaves as nested columns, then a column for each path that is followed. Within a
/// Variant and in `selection.coded`, bytes and text may be dictionary arrays. Holds the columns to
/// the footer's row count. May throw.
///
/// Gives the batches that `wanted` marks, and fetches only their pages. Empty marks all.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadRowGroup(const OpenedParquet& file,
                                                               int row_group,
                                                               const LeafSelection& selection,
                                                               int64_t batch_rows,
                                                               std::vector<bool> wanted = {});

}  // namespace varlake
