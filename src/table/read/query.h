#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "varlake/expr/expression.h"
#include "varlake/expr/kept_dictionary.h"
#include "varlake/expr/row_group.h"
#include "varlake/table.h"
#include "varlake/table/read/batch_stream.h"
#include "varlake/table/read/scan_source.h"

namespace varlake {

/// A projection and a filter, bound to a schema and run a row group at a time. Safe to share.
class Query {
 public:
  /// `filter` may be null.
  static Query Of(std::vector<ExpressionPtr> projection, ExpressionPtr filter,
                  const UnshredOptions& unshred);

  static Result<Query> Bind(const ScanSource& source, const ScanOptions& options);

  /// For ScanKeepingDictionaries().
  void KeepDictionaries() {
    for (ExpressionPtr& expression : projection_) expression = KeepingDictionaries(expression);
  }

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  std::span<const ColumnUse> uses() const { return all_uses_; }

  /// By slice, whether what is known before it is opened leaves room for a match.
  std::vector<bool> SlicesToOpen(const ScanSource& source) const;

  /// Whether statistics leave room for a match.
  bool MayMatch(const RowGroup& rows) const;

  /// Emits the matches among a row group's live rows. Columns that only the projection needs are
  /// fetched only if some row matches, and decoded no further than the last that does.
  Status Run(SliceReader& slice, size_t row_group, const BatchStream::Emit& emit) const;

 private:
  Status RunOn(const RowGroup& rows, int64_t batch_rows, std::vector<RowSelection> selections,
               const BatchStream::Emit& emit) const;
  Result<std::shared_ptr<arrow::RecordBatch>> Project(const StoredBatch& stored,
                                                      const RowSelection& rows) const;

  std::vector<ExpressionPtr> projection_;
  ExpressionPtr filter_;
  std::vector<ColumnUse> projection_uses_;
  std::vector<ColumnUse> filter_uses_;
  std::vector<ColumnUse> all_uses_;
  /// Whether the filter's columns are read on their own, before the projection's.
  bool filter_first_ = false;
  std::shared_ptr<arrow::Schema> schema_;
  UnshredOptions unshred_;
};

}  // namespace varlake
