#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/ipc/options.h>

#include <memory>

namespace varlake {

/// For input that was compressed as a whole: a reader of these refuses a batch beyond the limit.
std::shared_ptr<arrow::io::InputStream> WithLimitedBatches(
    std::shared_ptr<arrow::io::InputStream> decompressed);
std::shared_ptr<arrow::io::RandomAccessFile> WithLimitedBatches(
    std::shared_ptr<arrow::io::RandomAccessFile> decompressed);

/// With these, a reader refuses a compressed batch that claims to expand beyond the limit. Call
/// StartIpcBatch() on the same thread before each of its reads.
arrow::ipc::IpcReadOptions LimitedIpcOptions();

void StartIpcBatch();

}  // namespace varlake
