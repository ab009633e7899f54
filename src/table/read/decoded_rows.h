#pragma once

#include <arrow/record_batch.h>

#include <memory>
#include <string>
#include <utility>

#include "varlake/expr/row_group.h"

namespace varlake {

/// Rows that are in memory, such as those of an Avro block, which has no columns to prune.
class DecodedRows : public RowGroup {
 public:
  DecodedRows(std::string file_name, std::shared_ptr<arrow::RecordBatch> rows)
      : file_name_(std::move(file_name)), rows_(std::move(rows)) {}

  const std::string& file_name() const override { return file_name_; }
  int64_t first_row() const override { return 0; }
  int64_t num_rows() const override { return rows_->num_rows(); }
  ValueRange RangeOf(const ColumnUse& /*use*/) const override { return {}; }
  int64_t BatchRows(std::span<const ColumnUse> /*uses*/) const override { return 8192; }

  Result<std::shared_ptr<arrow::RecordBatchReader>> Read(std::span<const ColumnUse> /*uses*/,
                                                         int64_t batch_rows) const override {
    arrow::RecordBatchVector batches;
    for (int64_t row = 0; row < num_rows(); row += batch_rows) {
      batches.push_back(rows_->Slice(row, batch_rows));
    }
    return arrow::RecordBatchReader::Make(std::move(batches), rows_->schema());
  }

 private:
  std::string file_name_;
  std::shared_ptr<arrow::RecordBatch> rows_;
};

}  // namespace varlake
