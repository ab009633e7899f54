#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

namespace varlake {

/// Replaces, at any depth, the types of Vortex that the Parquet writer lacks by the nearest that
/// hold their values.
std::shared_ptr<arrow::Schema> NearestParquetTypes(const arrow::Schema& schema);

/// `batch` in the types that NearestParquetTypes() gave for it.
Result<std::shared_ptr<arrow::RecordBatch>> InParquetTypes(const arrow::RecordBatch& batch,
                                                           std::shared_ptr<arrow::Schema> schema);

}  // namespace varlake
