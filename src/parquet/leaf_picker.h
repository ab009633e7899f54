#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "varlake/util/error.h"

namespace parquet {
class ColumnReader;
}

namespace varlake {

/// Reads an optional leaf, however deep it lies, as a flat column with one slot a row: the value
/// at fixed indices of the lists above it. Arrow decodes the pages.
class LeafPicker {
 public:
  static constexpr size_t kMostLists = 4;

  static bool Supports(const arrow::DataType& type, int physical_type);

  /// `indices` has one for each list above the leaf, outermost first.
  static std::unique_ptr<LeafPicker> Make(std::shared_ptr<parquet::ColumnReader> column,
                                          std::shared_ptr<arrow::DataType> type,
                                          std::span<const uint32_t> indices);
  virtual ~LeafPicker() = default;

  struct Picked {
    std::shared_ptr<arrow::ArrayData> values;
    /// Under lists, a bitmap of the rows in which the leaf's parent is there. May be null for all.
    std::shared_ptr<arrow::Buffer> reached;
  };

  /// The next rows. May throw, as Arrow's Parquet classes do.
  virtual Result<Picked> Next(int64_t rows) = 0;
};

}  // namespace varlake
