#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "varlake/ingest/document_sink.h"
#include "varlake/ingest/row_builder.h"
#include "varlake/table/table_spec.h"
#include "varlake/table/write/path_values.h"
#include "varlake/variant/builder.h"

namespace varlake {

/// What a write makes of each document. Shared by its threads, and outlived by what it points to.
struct IntakeRules {
  IntakeRules(const TableSpec& table, const arrow::Schema* stored, WriteOperation operation,
              bool takes_changes, KeyOrder order);

  /// For the columns that documents fill.
  Result<std::unique_ptr<RowBuilder>> MakeRowBuilder() const;
  /// Null if the table has yet to get one.
  std::shared_ptr<arrow::DataType> StoredType(size_t column) const;

  const TableSpec& spec;
  const arrow::Schema* stored_schema;
  /// Every document deletes.
  const bool deletes;
  /// Documents come as Changes.
  const bool are_changes;
  const KeyOrder key_order;
  /// The spec's. For changes, a path that starts with `after` or `before` leads into the row.
  std::vector<PathColumn> columns;
  /// The declared columns as one struct, if any part of them is required.
  std::shared_ptr<arrow::Field> strict_row;
};

/// Checks documents, and gathers their rows and path values. After an error it is of no more use.
class RowIntake {
 public:
  static Result<RowIntake> Make(const IntakeRules& rules);

  Status Add(const Variant& document, InputPosition position);
  Status Add(const Change& change, InputPosition position);
  /// For a row that needs no building.
  Status AddPathValues(const Variant& document, InputPosition position) {
    for (PathValueCollector& collector : collectors_) {
      ARROW_RETURN_NOT_OK(collector.Append(document, position));
    }
    return Status::OK();
  }

  RowBuilder& rows() { return *rows_; }
  /// By PathColumn.
  std::vector<PathValueCollector>& collectors() { return collectors_; }

 private:
  explicit RowIntake(const IntakeRules& rules) : rules_(&rules), builder_(rules.key_order) {}

  Status AddPathValue(size_t column, const Change& change, InputPosition position);
  /// A placeholder need not fit the column of its field, so that is NULL until it gets its value.
  Status AddWithoutUnchangedValues(const Variant& row);
  Status CheckOrderingIsWhole() const;
  bool IsMarkedDeleted() const;

  const IntakeRules* rules_;
  std::unique_ptr<RowBuilder> rows_;
  std::vector<PathValueCollector> collectors_;
  VariantBuilder builder_;
};

}  // namespace varlake
