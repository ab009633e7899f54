#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "varlake/expr/column_use.h"
#include "varlake/expr/statistics.h"
#include "varlake/expr/stored_batch.h"
#include "varlake/util/error.h"

namespace varlake {

/// A run of stored rows that is read by one thread: what a scan needs of a file format.
/// Safe to share.
class RowGroup : public Statistics {
 public:
  virtual const std::string& file_name() const = 0;

  /// Its place in the file, and its length.
  virtual int64_t first_row() const = 0;
  virtual int64_t num_rows() const = 0;

  /// Of some of its rows, if the format knows more of them than of the whole. Otherwise null.
  virtual std::unique_ptr<Statistics> StatisticsOfPart(int64_t /*offset*/,
                                                       int64_t /*length*/) const {
    return nullptr;
  }

  /// How many rows of these uses make a batch of a handy size.
  virtual int64_t BatchRows(std::span<const ColumnUse> uses) const = 0;

  /// Batches of exactly `batch_rows` rows, but for the last, as Expression::Evaluate() takes them.
  virtual Result<std::shared_ptr<arrow::RecordBatchReader>> Read(std::span<const ColumnUse> uses,
                                                                 int64_t batch_rows) const = 0;

  /// The same batches for a scan, with columns left encoded where the format can. By default none.
  virtual Result<std::unique_ptr<StoredBatchReader>> ReadEncoded(std::span<const ColumnUse> uses,
                                                                 int64_t batch_rows) const;
};

using RowGroupPtr = std::shared_ptr<const RowGroup>;

}  // namespace varlake
