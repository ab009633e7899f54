#pragma once

#include <arrow/type_fwd.h>
#include <parquet/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace varlake {

/// A page as it will stand in a file, so that appending it is only a write.
struct FramedPage {
  /// Both include the header.
  int64_t stored_size() const;
  int64_t uncompressed_size() const { return std::ssize(header) + plain_size; }

  std::string header;
  std::shared_ptr<arrow::Buffer> body;
  /// Of the body before compression.
  int64_t plain_size = 0;
};

/// A version 1 data page with a checksum. `entries` counts levels. Sizes must be below 2 GiB.
FramedPage FrameDataPage(std::shared_ptr<arrow::Buffer> body, int64_t plain_size, int32_t entries,
                         parquet::Encoding::type encoding);

FramedPage FrameDictionaryPage(std::shared_ptr<arrow::Buffer> body, int64_t plain_size,
                               int32_t entries);

/// From the first bytes of a page that has values. Nothing if it has none, or a header that is not
/// written in Thrift's short form.
std::optional<uint32_t> ChecksumInHeader(std::string_view header);

}  // namespace varlake
