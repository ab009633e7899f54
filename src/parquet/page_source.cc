#include "varlake/parquet/page_source.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "varlake/parquet/crc32.h"
#include "varlake/parquet/page_frame.h"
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

/// Verifies the pages of a reader that gives them as they are stored, far faster than it would.
class CheckedPageReader : public parquet::PageReader {
 public:
  CheckedPageReader(std::shared_ptr<arrow::io::InputStream> bytes,
                    std::unique_ptr<parquet::PageReader> stored)
      : bytes_(std::move(bytes)), stored_(std::move(stored)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    constexpr int64_t kLongestStart = 24;
    PARQUET_ASSIGN_OR_THROW(const std::string_view header, bytes_->Peek(kLongestStart));
    const std::optional<uint32_t> checksum = ChecksumInHeader(header);
    std::shared_ptr<parquet::Page> page = stored_->NextPage();
    if (page != nullptr && checksum && *checksum != Crc32(std::string_view(*page->buffer()))) {
      throw ParquetException("a page is damaged: its CRC checksum does not match");
    }
    return page;
  }

  void set_max_page_header_size(uint32_t size) override { stored_->set_max_page_header_size(size); }

 private:
  std::shared_ptr<arrow::io::InputStream> bytes_;
  std::unique_ptr<parquet::PageReader> stored_;
};

/// Fetches each part of a chunk when its first page is due.
class PartsReader : public parquet::PageReader {
 public:
  using OpenPart = std::function<std::unique_ptr<parquet::PageReader>(ByteSpan)>;

  PartsReader(std::vector<ByteSpan> parts, OpenPart open)
      : parts_(std::move(parts)), open_(std::move(open)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    std::shared_ptr<parquet::Page> page = part_ != nullptr ? part_->NextPage() : nullptr;
    while (page == nullptr && opened_ < parts_.size()) {
      part_ = open_(parts_[opened_++]);
      page = part_->NextPage();
    }
    return page;
  }

  void set_max_page_header_size(uint32_t /*size*/) override {}

 private:
  std::vector<ByteSpan> parts_;
  OpenPart open_;
  size_t opened_ = 0;
  std::unique_ptr<parquet::PageReader> part_;
};

/// Arrow's own reader sets up a new zstd context for each page, which for a small one takes longer
/// than its bytes. As there, a page lasts until the next is read.
class ZstdPageReader : public parquet::PageReader {
 public:
  ZstdPageReader(std::unique_ptr<parquet::PageReader> stored, PageMemory& memory)
      : stored_(std::move(stored)), memory_(memory) {}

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
    if (room > largest_room_) {
      PARQUET_THROW_NOT_OK(memory_.Count(static_cast<int64_t>(room - largest_room_)));
      largest_room_ = room;
    }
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
      room = std::min(2 * room + 64, kLargest);
    }
  }

  std::unique_ptr<parquet::PageReader> stored_;
  PageMemory& memory_;
  ByteBuffer plain_;
  size_t largest_room_ = 0;
};

}  // namespace

std::optional<ByteSpan> BytesOfChunk(const parquet::ColumnChunkMetaData& chunk) {
  int64_t start = chunk.data_page_offset();
  if (chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0) {
    start = std::min(start, chunk.dictionary_page_offset());
  }
  const int64_t size = chunk.total_compressed_size();
  if (start < 0 || size < 0 || size > INT64_MAX - start) return std::nullopt;
  return ByteSpan{start, start + size};
}

bool CanOpenPages(const parquet::FileMetaData& footer, const parquet::ColumnChunkMetaData& chunk) {
  // Arrow makes up for faults of its own early versions, and of those of Parquet for Java.
  using Version = parquet::ApplicationVersion;
  const Version& writer = footer.writer_version();
  return chunk.crypto_metadata() == nullptr && BytesOfChunk(chunk) &&
         !writer.VersionLt(Version::PARQUET_CPP_10353_FIXED_VERSION()) &&
         !writer.VersionLt(Version::PARQUET_816_FIXED_VERSION());
}

std::unique_ptr<parquet::PageReader> OpenPages(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                               const parquet::ReaderProperties& properties,
                                               PageMemory& memory,
                                               const parquet::ColumnChunkMetaData& chunk,
                                               const parquet::ColumnDescriptor& column,
                                               std::vector<ByteSpan> parts) {
  const bool is_zstd = chunk.compression() == parquet::Compression::ZSTD;
  auto open = [file = std::move(file), properties, &column, entries = chunk.num_values(),
               codec = is_zstd ? parquet::Compression::UNCOMPRESSED : chunk.compression()](
                  ByteSpan part) -> std::unique_ptr<parquet::PageReader> {
    // A large part is fetched page by page, so that a reader holds little more than its batch.
    constexpr int64_t kLargestWholePart = 1 << 20;
    parquet::ReaderProperties own = properties;
    if (part.size() > kLargestWholePart) own.enable_buffered_stream();
    const bool is_raw = codec == parquet::Compression::UNCOMPRESSED;
    if (is_raw) own.set_page_checksum_verification(false);
    auto bytes = own.GetStream(file, part.begin, part.size());
    auto pages = parquet::PageReader::Open(bytes, entries, codec, own, column);
    if (!is_raw) return pages;
    return std::make_unique<CheckedPageReader>(std::move(bytes), std::move(pages));
  };
  if (parts.empty()) parts.push_back(BytesOfChunk(chunk).value_or(ByteSpan{}));
  auto stored = std::make_unique<PartsReader>(std::move(parts), std::move(open));
  if (!is_zstd) return stored;
  return std::make_unique<ZstdPageReader>(std::move(stored), memory);
}

}  // namespace varlake
