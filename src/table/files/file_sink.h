#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/table/files/file_format.h"
#include "varlake/util/error.h"

namespace varlake {

/// One file that is being written.
class FileSink {
 public:
  virtual ~FileSink() = default;

  virtual FileFormat format() const = 0;

  /// Gives rows the columns that only their file can fill. They start at `first_row` of the
  /// write's row group `row_group`. Called from several threads at once.
  virtual Result<std::shared_ptr<arrow::RecordBatch>> Complete(
      std::shared_ptr<arrow::RecordBatch> rows, int32_t /*row_group*/,
      int64_t /*first_row*/) const {
    return rows;
  }

  /// These two are called in order, and one at a time. `plan` is always the same.
  virtual Status Append(const PlannedFile& plan, const EncodedRows& row_group, int64_t rows) = 0;
  virtual Status Finish() = 0;
};

}  // namespace varlake
