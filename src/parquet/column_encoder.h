#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/parquet/bounds.h"
#include "varlake/parquet/page_packer.h"
#include "varlake/util/error.h"
#include "varlake/util/string_interner.h"

namespace varlake {

/// A column chunk that lacks only its place in a file.
struct EncodedChunk {
  struct DataPage {
    PagePacker::Promised packed;
    int64_t first_row;
    parquet::EncodedStatistics statistics;
  };

  /// Null if no page uses one.
  PagePacker::Promised dictionary;
  std::vector<DataPage> pages;
  /// Levels, which under lists are more than rows.
  int64_t entries = 0;
  /// Of all byte arrays, repeats included.
  int64_t byte_array_bytes = 0;
  parquet::EncodedStatistics statistics;
};

/// Turns one leaf's levels and values into compressed pages.
///
/// It starts with a dictionary, and gives that up as soon as the values prove nearly all distinct.
/// Integers are then stored as deltas, and strings with their lengths or shared prefixes apart.
class ColumnEncoder {
 public:
  /// Both must outlive the encoder.
  ColumnEncoder(const parquet::ColumnDescriptor& column, PagePacker& packer, size_t page_bytes);

  /// `repetition` is empty outside lists. Gives the copy of `definition`, which may be changed.
  std::span<uint8_t> AddLevels(std::span<const uint8_t> definition,
                               std::span<const uint8_t> repetition);

  /// The values of those entries that are defined, as PLAIN stores them but without lengths, and
  /// with a boolean as one byte.
  void AddValues(std::span<const std::string_view> values);
  void AddFixedWidthValues(std::string_view values);

  /// The values `distinct[codes[i]]`, each of which is looked up only once.
  void AddCodedValues(std::span<const std::string_view> distinct, std::span<const int32_t> codes);

  /// Says that all entries of `rows` more rows have been added. Pages end only here.
  Status EndRows(int64_t rows);

  /// Its pages are complete once the packer has finished.
  Result<EncodedChunk> Finish();

  const parquet::ColumnDescriptor& column() const { return *column_; }

 private:
  void AddPlain(std::span<const std::string_view> values);
  void DropDictionaryIfDistinct(double share);
  void AddEntriesToBounds();
  Status FlushPage();

  const parquet::ColumnDescriptor* column_;
  PagePacker* packer_;
  size_t page_bytes_;
  size_t value_width_;  ///< 0 for byte arrays.

  bool use_dictionary_;
  StringInterner dictionary_;
  /// For each dictionary entry, one more than the last page that has it.
  std::vector<uint32_t> last_page_with_entry_;

  RawPage page_;
  int64_t page_rows_ = 0;
  Bounds page_bounds_;

  int64_t first_row_ = 0;
  int64_t null_count_ = 0;
  Bounds bounds_;
  EncodedChunk encoded_;
};

}  // namespace varlake
