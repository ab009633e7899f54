#pragma once

#include <arrow/type_fwd.h>
#include <parquet/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/parquet/decodings.h"
#include "varlake/util/error.h"

namespace parquet {
class ColumnDescriptor;
}

namespace varlake {

/// Collects the values of a leaf's pages into arrays without NULLs. May throw, as Arrow's Parquet
/// classes do.
class ValueDecoder {
 public:
  /// Null for a type that only Arrow's reader converts. A dictionary type with 32-bit indices is
  /// for bytes or text whose pages all use the dictionary.
  static std::unique_ptr<ValueDecoder> Make(const parquet::ColumnDescriptor& column,
                                            const std::shared_ptr<arrow::DataType>& type);
  virtual ~ValueDecoder() = default;

  Status SetDictionary(std::string_view plain, int32_t entries);

  /// The bytes must last until the next page. It has at most `entries` values.
  void StartPage(parquet::Encoding::type encoding, std::string_view bytes, int32_t entries) {
    page_ = {encoding, bytes, entries};
    page_is_open_ = false;
  }

  /// Adds the page's next values to those of the batch.
  Status Decode(int32_t count);

  /// Ends the batch.
  virtual Result<std::shared_ptr<arrow::ArrayData>> Finish() = 0;

 protected:
  struct Page {
    parquet::Encoding::type encoding = parquet::Encoding::PLAIN;
    std::string_view bytes;
    int32_t entries = 0;
  };

  static Status TooFewValues();

  virtual Status ReadDictionary(const Page& page) = 0;
  /// All codes are within the dictionary.
  virtual Status AddCodes(std::span<const uint32_t> codes) = 0;

  /// These two are for pages that do not use the dictionary.
  virtual Status OpenPage(const Page& page) = 0;
  virtual Status AddValues(int32_t count) = 0;

 private:
  Status OpenCodes();

  Page page_;
  /// A page of NULLs need not have any bytes for its values, so it is opened at the first.
  bool page_is_open_ = false;
  int64_t dictionary_size_ = -1;
  HybridDecoder code_decoder_;
  std::vector<uint32_t> codes_;
};

/// ValueDecoder::Make() for bytes and text.
std::unique_ptr<ValueDecoder> MakeBytesDecoder(std::shared_ptr<arrow::DataType> type);

}  // namespace varlake
