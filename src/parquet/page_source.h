#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>

namespace parquet {
class ColumnChunkMetaData;
class ColumnDescriptor;
class FileMetaData;
class PageReader;
class ReaderProperties;
}  // namespace parquet

namespace varlake {

/// The pages of a column chunk in zstd, checked and decompressed. Arrow's own reader sets up a new
/// zstd context for each page, which for a small one takes longer than its bytes.
///
/// Null if the chunk is stored in any other way. May throw, as Arrow's Parquet classes do.
std::unique_ptr<parquet::PageReader> OpenZstdPages(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file, parquet::ReaderProperties properties,
    const parquet::FileMetaData& footer, const parquet::ColumnChunkMetaData& chunk,
    const parquet::ColumnDescriptor& column);

}  // namespace varlake
