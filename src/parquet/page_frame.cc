#include "varlake/parquet/page_frame.h"

#include <arrow/buffer.h>

#include <initializer_list>
#include <utility>

#include "varlake/parquet/crc32.h"
#include "varlake/util/varint.h"

namespace varlake {
namespace {

// In Thrift's compact protocol a field starts with its distance from the one before and its type.
constexpr char kNextInt32 = 1 << 4 | 5;
constexpr int kThriftStruct = 12;
constexpr char kThriftStop = 0;

// PageHeader's fields 1 to 4 are numbers; one of these structs follows.
constexpr int kChecksumField = 4;
constexpr int kDataPageField = 5;
constexpr int kDictionaryPageField = 7;

void AppendNumberFields(std::initializer_list<int32_t> numbers, std::string& out) {
  for (const int32_t number : numbers) {
    out.push_back(kNextInt32);
    AppendVarint(static_cast<uint32_t>(number) << 1 ^ static_cast<uint32_t>(number >> 31), out);
  }
}

FramedPage Frame(parquet::PageType::type type, std::shared_ptr<arrow::Buffer> body,
                 int64_t plain_size, int details_field, std::initializer_list<int32_t> details) {
  const uint32_t checksum = Crc32(std::string_view(*body));
  FramedPage page{.body = std::move(body), .plain_size = plain_size};
  AppendNumberFields({type, static_cast<int32_t>(plain_size),
                      static_cast<int32_t>(page.body->size()), static_cast<int32_t>(checksum)},
                     page.header);
  page.header.push_back(static_cast<char>((details_field - kChecksumField) << 4 | kThriftStruct));
  AppendNumberFields(details, page.header);
  page.header.append(2, kThriftStop);
  return page;
}

}  // namespace

std::optional<uint32_t> ChecksumInHeader(std::string_view header) {
  uint64_t number = 0;
  for (int field = 1; field <= kChecksumField; ++field) {
    if (!header.starts_with(kNextInt32)) return std::nullopt;
    header.remove_prefix(1);
    if (!TakeVarint(header, number)) return std::nullopt;
    const bool has_values = number / 2 != parquet::PageType::INDEX_PAGE &&
                            number / 2 <= parquet::PageType::DATA_PAGE_V2;
    if (field == 1 && !has_values) return std::nullopt;
  }
  return static_cast<uint32_t>(number >> 1 ^ -(number & 1));
}

int64_t FramedPage::stored_size() const { return std::ssize(header) + body->size(); }

FramedPage FrameDataPage(std::shared_ptr<arrow::Buffer> body, int64_t plain_size, int32_t entries,
                         parquet::Encoding::type encoding) {
  return Frame(parquet::PageType::DATA_PAGE, std::move(body), plain_size, kDataPageField,
               {entries, encoding, parquet::Encoding::RLE, parquet::Encoding::RLE});
}

FramedPage FrameDictionaryPage(std::shared_ptr<arrow::Buffer> body, int64_t plain_size,
                               int32_t entries) {
  return Frame(parquet::PageType::DICTIONARY_PAGE, std::move(body), plain_size,
               kDictionaryPageField, {entries, parquet::Encoding::PLAIN});
}

}  // namespace varlake
