#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "varlake/parquet/page_choice.h"
#include "varlake/util/error.h"

namespace parquet {
class ColumnDescriptor;
class PageReader;
}  // namespace parquet

namespace varlake {

/// Some whole rows of a leaf as Parquet has them. The levels last until the decoder's next call.
struct DecodedLeaf {
  std::span<const uint8_t> definition;
  /// Empty outside lists.
  std::span<const uint8_t> repetition;
  /// One for each entry that is defined.
  std::shared_ptr<arrow::ArrayData> values;
};

/// Turns one column chunk's pages into levels and values. Arrow reads, checks and decompresses the
/// pages; its column readers spend longer on the levels of a shredded file than on the values.
class LeafDecoder {
 public:
  static bool Supports(const parquet::ColumnDescriptor& column,
                       const std::shared_ptr<arrow::DataType>& type);

  /// For `type`, see ValueDecoder::Make(). The column must outlive the decoder. It gives only
  /// the rows that `choice` wants, and no call may reach from one stretch of them into the next.
  LeafDecoder(const parquet::ColumnDescriptor& column, const std::shared_ptr<arrow::DataType>& type,
              std::unique_ptr<parquet::PageReader> pages, PageChoice choice);
  LeafDecoder(LeafDecoder&&) noexcept;
  ~LeafDecoder();

  const parquet::ColumnDescriptor& column() const;

  /// May throw, as Arrow's Parquet classes do.
  Result<DecodedLeaf> Next(int64_t rows);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace varlake
