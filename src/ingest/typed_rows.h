#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/expr/cells.h"
#include "varlake/variant/builder.h"

// Parquet and Arrow input. Hudi's meta columns in it are left out.

namespace varlake {

/// Whether the only column is a Variant, whose values are then the documents.
bool AreBareDocuments(const arrow::Schema& schema);

/// The schema, as DDL, that keeps the columns of all these. Empty for bare documents.
Result<std::string> ColumnsAsDdl(const std::vector<std::shared_ptr<arrow::Schema>>& schemas);

/// Just the Variant `data` if the rows have that and no columns but `table_columns`. Otherwise
/// null.
std::shared_ptr<arrow::RecordBatch> ScannedDocuments(const arrow::RecordBatch& rows,
                                                     const std::vector<std::string>& table_columns);

/// A copy of the rows in the types of `columns`, if that is sure to equal what their documents
/// would give. Otherwise null.
std::shared_ptr<arrow::RecordBatch> CopyAsColumns(const arrow::RecordBatch& rows,
                                                  const std::shared_ptr<arrow::Schema>& columns);

/// Gives rows as documents, whose values keep their types. Not thread-safe.
class RowDocuments {
 public:
  explicit RowDocuments(KeyOrder key_order) : builder_(key_order) {}

  /// Variants may be shredded. `first_row` is for messages. With `may_be_bare`, a lone Variant is
  /// the document, and not its one field.
  Status Open(const arrow::RecordBatch& rows, int64_t first_row, bool may_be_bare = true);

  /// Valid until the next call. A Variant that is SQL NULL is a missing field.
  Result<Variant> At(int64_t row);

 private:
  Status AppendFields(const std::vector<Cells>& fields, int64_t row, int depth);
  Status Append(const Cells& cells, int64_t row, int depth);

  VariantBuilder builder_;
  std::vector<Cells> columns_;
  bool is_bare_ = false;
};

}  // namespace varlake
