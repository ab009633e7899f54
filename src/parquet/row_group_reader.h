#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/parquet/pushdown.h"
#include "varlake/util/error.h"

namespace parquet {
class ArrowReaderProperties;
class FileMetaData;
class ReaderProperties;
}  // namespace parquet

namespace varlake {

/// How Parquet's types become Arrow's.
parquet::ArrowReaderProperties ArrowProperties();

/// The selected leaves as nested columns, then a column for each path that is followed. Within a
/// Variant and in `selection.coded`, bytes and text may be dictionary arrays. Holds the columns to
/// the footer's row count. May throw.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadRowGroup(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const parquet::ReaderProperties& properties,
    std::shared_ptr<parquet::FileMetaData> footer, const SchemaNode& columns, int row_group,
    const LeafSelection& selection, int64_t batch_rows);

}  // namespace varlake
