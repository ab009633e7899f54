#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "varlake/expr/cells.h"
#include "varlake/vortex/layouts/layout.h"

namespace varlake::vortex {

/// The columns of a zone table, which follow from the layout's metadata. Those that pruning uses
/// are named "min", "max", "bounded_max" and "null_count".
struct ZoneColumns {
  /// Each gives nothing if the table's shape is not known.
  static std::optional<ZoneColumns> OfAggregates(std::string_view metadata, const DType& column);
  static std::optional<ZoneColumns> OfLegacyBits(std::string_view metadata, const DType& column);

  int64_t zone_length = 0;
  DType type = DType::Of(DType::Kind::kStruct);
};

/// Statistics for each run of `zone_length` rows.
class ZoneTable {
 public:
  static Result<ZoneTable> Read(const Layout& table, int64_t zone_length, int64_t column_rows);

  ValueRange RangeOf(RowRange rows) const;

 private:
  int64_t zone_length_ = 0;
  int64_t column_rows_ = 0;
  /// NULL where there is no bound.
  std::optional<Cells> min_;
  std::optional<Cells> max_;
  std::shared_ptr<arrow::UInt64Array> null_counts_;
};

}  // namespace varlake::vortex
