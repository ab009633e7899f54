#pragma once

#include <memory>

#include "varlake/ingest/cutter.h"
#include "varlake/ingest/decoding.h"

namespace varlake {

/// Chunks of about `chunk_bytes`, from the input's start. Variants are as they are stored.
std::unique_ptr<Cutter> CutRows(std::shared_ptr<arrow::RecordBatchReader> batches,
                                const Input& input, size_t chunk_bytes);

/// The rows of Parquet or Arrow. They are read from `file` if that holds just the bytes of
/// `source`, and is otherwise empty.
Result<std::shared_ptr<arrow::RecordBatchReader>> OpenRows(Content content, ByteSourcePtr source,
                                                           const std::string& file,
                                                           bool is_decompressed,
                                                           std::shared_ptr<ReadMeter> meter);

}  // namespace varlake
