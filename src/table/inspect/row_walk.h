#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "varlake/expr/expression.h"
#include "varlake/table/read/scan_source.h"

// Going over stored rows for those who need more than a scan gives: where a row lies, and how.

namespace varlake {

struct RowGroupVisit {
  const RowGroup& rows() const { return *slice->row_groups()[index]; }

  std::shared_ptr<SliceReader> slice;
  size_t slice_number = 0;
  /// Among the slice's row groups.
  size_t index = 0;
  int worker = 0;
};

/// Visits each row group once, on several threads, and stops at an error.
Status VisitRowGroups(const ScanSource& source, int threads,
                      const std::function<Status(const RowGroupVisit&)>& visit);

/// Evaluates a list of expressions on row groups. Safe to share.
class RowReader {
 public:
  struct Batch {
    /// As the file has its columns, pruned to what was read.
    std::shared_ptr<arrow::Schema> stored;
    /// One row for each that was wanted, with Variants unshredded.
    std::shared_ptr<arrow::RecordBatch> values;
    /// The batch's place in its file.
    int64_t first_row = 0;
  };
  /// Gives false to stop.
  using Visitor = std::function<Result<bool>(const Batch&)>;

  static Result<RowReader> Make(std::string_view select, const arrow::Schema& schema,
                                const std::vector<std::string>& hidden = {});

  /// `wanted` ascends, and is null for all rows. Errors name the file.
  Status Read(const RowGroup& rows, const std::vector<int32_t>* wanted, const Visitor& visit) const;

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

 private:
  Status ReadBatches(const RowGroup& rows, const std::vector<int32_t>* wanted,
                     const Visitor& visit) const;

  std::vector<ExpressionPtr> expressions_;
  std::vector<ColumnUse> uses_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace varlake
