#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <optional>
#include <vector>

#include "varlake/parquet/page_choice.h"
#include "varlake/parquet/page_memory.h"

namespace parquet {
class ColumnChunkMetaData;
class ColumnDescriptor;
class FileMetaData;
class PageReader;
class ReaderProperties;
}  // namespace parquet

namespace varlake {

/// Nothing if the footer's numbers make no sense.
std::optional<ByteSpan> BytesOfChunk(const parquet::ColumnChunkMetaData& chunk);

/// False for a chunk that only Arrow's own reader can open, and only whole.
bool CanOpenPages(const parquet::FileMetaData& footer, const parquet::ColumnChunkMetaData& chunk);

/// The pages in `parts` of a column chunk, or with none all of its pages, checked and decompressed.
/// The column and the memory must outlive the reader. May throw, as Arrow's Parquet classes do.
std::unique_ptr<parquet::PageReader> OpenPages(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                               const parquet::ReaderProperties& properties,
                                               PageMemory& memory,
                                               const parquet::ColumnChunkMetaData& chunk,
                                               const parquet::ColumnDescriptor& column,
                                               std::vector<ByteSpan> parts);

}  // namespace varlake
