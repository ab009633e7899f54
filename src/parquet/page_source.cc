#include "varlake/parquet/page_source.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "varlake/util/byte_buffer.h"

namespace varlake {
namespace {

using parquet::ParquetException;

ZSTD_DCtx* ContextOfThread() {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  if (context == nullptr) throw std::bad_alloc();
  return context.get();
}

/// A page lasts until the next is read, as with Arrow's reader.
class ZstdPageReader : public parquet::PageReader {
 public:
  explicit ZstdPageReader(std::unique_ptr<parquet::PageReader> stored)
      : stored_(std::move(stored)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> stored = stored_->NextPage();
    if (stored == nullptr) return nullptr;
    const std::string_view bytes(*stored->buffer());
    plain_.Clear();
    if (stored->type() == parquet::PageType::DICTIONARY_PAGE) {
      const auto& page = static_cast<const parquet::DictionaryPage&>(*stored);
      DecompressAnySize(bytes);
      return std::make_shared<parquet::DictionaryPage>(Plain(), page.num_values(), page.encoding());
    }
    if (stored->type() == parquet::PageType::DATA_PAGE) {
      const auto& page = static_cast<const parquet::DataPageV1&>(*stored);
      Decompress(bytes, page.uncompressed_size());
      return std::make_shared<parquet::DataPageV1>(
          Plain(), page.num_values(), page.encoding(), page.definition_level_encoding(),
          page.repetition_level_encoding(), page.uncompressed_size());
    }
    const auto& page = static_cast<const parquet::DataPageV2&>(*stored);
    if (!page.is_compressed()) return stored;
    const int64_t levels =
        int64_t{page.repetition_levels_byte_length()} + page.definition_levels_byte_length();
    if (levels < 0 || levels > std::ssize(bytes)) throw ParquetException("a page is cut short");
    plain_.Append(bytes.substr(0, levels));
    Decompress(bytes.substr(levels), page.uncompressed_size() - levels);
    return std::make_shared<parquet::DataPageV2>(
        Plain(), page.num_values(), page.num_nulls(), page.num_rows(), page.encoding(),
        page.definition_levels_byte_length(), page.repetition_levels_byte_length(),
        page.uncompressed_size());
  }

  void set_max_page_header_size(uint32_t size) override { stored_->set_max_page_header_size(size); }

 private:
  std::shared_ptr<arrow::Buffer> Plain() const {
    return std::make_shared<arrow::Buffer>(plain_.view());
  }

  /// Gives the size, or zstd's error.
  size_t TryToDecompress(std::string_view bytes, size_t room) {
    plain_.Reserve(room);
    const size_t size = ZSTD_decompressDCtx(ContextOfThread(), plain_.data() + plain_.size(), room,
                                            bytes.data(), bytes.size());
    if (ZSTD_isError(size) == 0) {
      plain_.Extend(size);
    } else if (ZSTD_getErrorCode(size) != ZSTD_error_dstSize_tooSmall) {
      throw ParquetException("a page cannot be decompressed: ", ZSTD_getErrorName(size));
    }
    return size;
  }

  void Decompress(std::string_view bytes, int64_t size) {
    if (size < 0 || (size != 0 && std::cmp_not_equal(TryToDecompress(bytes, size), size))) {
      throw ParquetException("a page does not have the size that its header says");
    }
  }

  /// Arrow does not pass on a dictionary's size, and a frame need not state it.
  void DecompressAnySize(std::string_view bytes) {
    constexpr size_t kLargest = std::numeric_limits<int32_t>::max();
    size_t room = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
    if (room > kLargest) room = std::min(8 * bytes.size(), kLargest);
    while (ZSTD_isError(TryToDecompress(bytes, room)) != 0) {
      if (room == kLargest) throw ParquetException("a dictionary page exceeds 2 GiB");
      room = std::min(4 * room + 64, kLargest);
    }
  }

  std::unique_ptr<parquet::PageReader> stored_;
  ByteBuffer plain_;
};

}  // namespace

std::unique_ptr<parquet::PageReader> OpenZstdPages(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file, parquet::ReaderProperties properties,
    const parquet::FileMetaData& footer, const parquet::ColumnChunkMetaData& chunk,
    const parquet::ColumnDescriptor& column) {
  // Arrow makes up for faults of its own early versions.
  const auto& fixed = parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION();
  if (chunk.compression() != parquet::Compression::ZSTD || chunk.crypto_metadata() != nullptr ||
      footer.writer_version().VersionLt(fixed)) {
    return nullptr;
  }
  int64_t start = chunk.data_page_offset();
  if (chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0) {
    start = std::min(start, chunk.dictionary_page_offset());
  }
  const int64_t size = chunk.total_compressed_size();
  if (start < 0 || size < 0) return nullptr;
  // A large chunk is fetched page by page, so that a reader holds little more than its batch.
  constexpr int64_t kLargestWholeChunk = 1 << 20;
  if (size > kLargestWholeChunk) properties.enable_buffered_stream();
  return std::make_unique<ZstdPageReader>(
      parquet::PageReader::Open(properties.GetStream(file, start, size), chunk.num_values(),
                                parquet::Compression::UNCOMPRESSED, properties, column));
}

}  // namespace varlake
