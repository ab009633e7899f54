#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "varlake/storage/storage.h"

// Pages of Parquet carry checksums, but footers, log headers and Avro blocks do not. So a commit of
// ours records one for each whole file, in its `extraMetadata`.

namespace varlake::hudi {

/// The key under which a commit has that of the file at a path relative to the table.
std::string ChecksumKey(std::string_view path);

/// Passes writes on, and fills in `checksum` when the file is closed.
std::shared_ptr<arrow::io::OutputStream> WithChecksum(std::shared_ptr<arrow::io::OutputStream> file,
                                                      std::shared_ptr<std::string> checksum);

/// Reads a file whole. Fails if it differs from `checksum`, or if that is empty, from the checksums
/// that Hadoop may have left beside it.
Status CheckContent(Storage& storage, const std::string& path, std::string_view checksum);

}  // namespace varlake::hudi
