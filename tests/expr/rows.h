#pragma once

#include <arrow/record_batch.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/expr/expression.h"

namespace varlake::test {

/// A batch as a file would hold it, with the schema that its table declares.
struct Rows {
  std::shared_ptr<arrow::Schema> declared;
  std::shared_ptr<arrow::RecordBatch> stored;

  /// The fields of each document fill the columns.
  static Rows Of(std::string_view columns, const std::vector<std::string>& documents);

  /// The column `data`, with one document a row. An empty one is SQL NULL.
  static Rows OfVariants(const std::vector<std::string>& documents, std::string_view layout);

  /// One expression's values as JSON, separated by spaces, or "error: ...".
  std::string Select(std::string_view expression) const;

  /// The numbers of the rows that pass, separated by spaces, or "error: ...".
  std::string Where(std::string_view filter) const;
};

/// Plain values of a type, such as Arrow's own JSON form gives.
std::shared_ptr<arrow::Array> ArrayOf(const std::shared_ptr<arrow::DataType>& type,
                                      std::string_view json);

/// The column `x`.
Rows RowsOf(const std::shared_ptr<arrow::Array>& column);

}  // namespace varlake::test
