#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/parquet/pushdown.h"
#include "varlake/util/error.h"

namespace parquet::arrow {
class FileReader;
}

namespace varlake {

/// The selected leaves as the nested columns that Arrow makes of them, then a column for each path
/// that is followed. Holds the columns to the footer's row count. May throw.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadRowGroup(
    std::unique_ptr<parquet::arrow::FileReader> file, int row_group, const LeafSelection& selection,
    int64_t batch_rows);

}  // namespace varlake
