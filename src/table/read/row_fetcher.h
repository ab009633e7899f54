#pragma once

#include <arrow/type_fwd.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "varlake/expr/row_group.h"

namespace varlake {

/// A row of one of some row groups, or by default no row.
struct RowRef {
  int32_t row_group = -1;
  int32_t row = 0;

  bool exists() const { return row_group >= 0; }
  auto operator<=>(const RowRef&) const = default;
};

/// Gathers rows from row groups of any layouts, in the types that the table declares.
///
/// A call passes once over each row group that it needs, and goes on from where the last call
/// stopped if it can, so ascending requests read everything once.
class RowFetcher {
 public:
  /// The row groups must outlive it.
  RowFetcher(std::span<const RowGroupPtr> row_groups, const arrow::FieldVector& fields);

  /// A struct of the fields for each reference, in their order. NULL where there is no row.
  Result<std::shared_ptr<arrow::StructArray>> Fetch(std::span<const RowRef> rows);

  /// How many rows of a row group make a batch of a handy size.
  int64_t BatchRows(int32_t row_group) const { return row_groups_[row_group]->BatchRows(uses_); }

 private:
  /// Makes `batch_` the one that holds the row.
  Status Seek(RowRef row);
  bool Holds(RowRef row) const;
  Result<std::shared_ptr<arrow::Array>> ConformRows(std::vector<int32_t> rows) const;

  std::span<const RowGroupPtr> row_groups_;
  std::shared_ptr<arrow::DataType> type_;
  std::vector<ColumnUse> uses_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  RowRef batch_start_;
};

}  // namespace varlake
