#pragma once

#include <optional>

#include "varlake/expr/node.h"
#include "varlake/expr/stored_batch.h"

// How expressions meet columns that are still encoded. The nodes themselves see only flat values.

namespace varlake::expr {

/// The one of `input.encoded` that serves a use, or null.
const EncodedColumn* FindEncoded(const Input& input, const ColumnUse& use);

/// The column of a use, if it stores a value once for many rows: a constant, a sparse array, runs
/// or a dictionary. That includes flat columns that are Arrow dictionaries or NULL throughout.
std::optional<EncodedColumn> FindRepetitive(const Input& input, const ColumnUse& use);

/// The values of a use, if the flat batch has all of them in one Arrow dictionary. Otherwise null.
std::shared_ptr<arrow::DictionaryArray> FindDictionary(const arrow::RecordBatch& stored,
                                                       const ColumnUse& use);

/// A batch that stores `values` for the column of an EncodedColumn.
Result<std::shared_ptr<arrow::RecordBatch>> BatchOf(const ColumnUse& use, const ArrayPtr& values);

Result<ArrayPtr> SelectedRows(const LazyArray& values, const RowSelection& rows);

/// `evaluate(input)`, with only the selected rows of `column` decoded.
template <typename Evaluate>
auto OnDecoded(const EncodedColumn& column, const Input& input, Evaluate evaluate)
    -> decltype(evaluate(input)) {
  if (!input.rows.is_all()) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr some, SelectedRows(*column.values, input.rows));
    ARROW_ASSIGN_OR_RAISE(const auto batch, BatchOf(column.use, some));
    auto result = evaluate({*batch, RowSelection::All(some->length()), input.options});
    if (result.ok()) return result;
    // An error must name its row's true number, so it is found again among all rows.
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr all, column.values->Flatten());
  ARROW_ASSIGN_OR_RAISE(const auto batch, BatchOf(column.use, all));
  return evaluate({*batch, input.rows, input.options});
}

}  // namespace varlake::expr
