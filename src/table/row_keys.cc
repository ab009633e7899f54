#include "varlake/table/row_keys.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "varlake/expr/json_rows.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/text.h"
#include "varlake/shredding/conform.h"
#include "varlake/table/ordering.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/number_format.h"

namespace varlake {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

Result<ArrayPtr> NullsAsZero(const arrow::DoubleArray& values) {
  arrow::DoubleBuilder filled;
  for (const std::optional<double> value : values)
    ARROW_RETURN_NOT_OK(filled.Append(value.value_or(0)));
  return filled.Finish();
}

/// A column, or a member of a struct as Hudi names it: `a.b.c`.
struct NamedField {
  static Result<NamedField> Find(const arrow::Schema& schema, const std::string& path) {
    NamedField found;
    arrow::FieldVector steps;
    for (const std::string_view step : hudi::Split(path, '.')) {
      const std::string& name = found.use.column.emplace_back(step);
      const arrow::FieldVector& fields =
          steps.empty() ? schema.fields() : steps.back()->type()->fields();
      const auto field = std::ranges::find(fields, name, &arrow::Field::name);
      const bool in_struct = steps.empty() || (steps.back()->type()->id() == arrow::Type::STRUCT &&
                                               !IsVariant(*steps.back()));
      if (field == fields.end() || !in_struct) {
        return Status::Invalid("the table's schema lacks its key or ordering field ", Quoted(path));
      }
      steps.push_back(*field);
    }
    found.leaf = steps.back();
    found.column = steps.back();
    for (size_t i = steps.size() - 1; i-- > 0;) {
      found.column = steps[i]->WithType(arrow::struct_({found.column}));
    }
    return found;
  }

  Result<ArrayPtr> Read(const arrow::RecordBatch& batch, const RowSelection& rows) const {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr values,
                          Conform(batch.GetColumnByName(column->name()), *column, rows, {}));
    for (size_t depth = 1; depth < use.column.size(); ++depth) {
      ARROW_ASSIGN_OR_RAISE(values,
                            static_cast<const arrow::StructArray&>(*values).GetFlattenedField(0));
    }
    const bool is_remainder =
        leaf->name() == kRemainderColumn && values->type_id() == arrow::Type::DOUBLE;
    return is_remainder ? NullsAsZero(static_cast<const arrow::DoubleArray&>(*values)) : values;
  }

  ColumnUse use;
  /// The top-level column, with nothing in it but the way to the leaf.
  std::shared_ptr<arrow::Field> column;
  std::shared_ptr<arrow::Field> leaf;
};

Result<std::vector<NamedField>> FindFields(const Snapshot& table,
                                           const std::vector<std::string>& paths) {
  std::vector<NamedField> fields;
  for (const std::string& path : paths) {
    ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), NamedField::Find(*table.schema, path));
  }
  return fields;
}

Result<std::vector<NamedField>> FindOrderingFields(const Snapshot& table, OrderedAs order) {
  if (table.config().merge_mode == hudi::MergeMode::kCommitTime) return std::vector<NamedField>();
  std::vector<std::string> paths = table.config().ordering_fields;
  const auto remainder = table.schema->GetFieldByName(kRemainderColumn);
  if (order == OrderedAs::kWriter && !paths.empty() && remainder != nullptr) {
    paths.emplace_back(kRemainderColumn);
  }
  return FindFields(table, paths);
}

Result<arrow::ArrayVector> ReadFields(const std::vector<NamedField>& fields,
                                      const arrow::RecordBatch& batch, const RowSelection& rows) {
  arrow::ArrayVector columns;
  for (const NamedField& field : fields) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), field.Read(batch, rows));
  }
  return columns;
}

/// As Hudi's key generators spell a value. They give a timestamp as its stored number.
Status AppendKeyPart(const Cells& values, int64_t row, bool is_named, ByteBuffer& out) {
  const size_t start = out.size();
  if (values.IsNull(row)) {
    if (!is_named) return Status::Invalid("a row's key is NULL");
    out.Append("__null__");
  } else if (values.type() == CellType::kTimestamp || values.type() == CellType::kTimestampNtz) {
    FormatInteger(out, values.Fixed<int64_t>(row));
  } else {
    ARROW_RETURN_NOT_OK(WriteCellText(out, values, row));
  }
  if (is_named && out.size() == start) out.Append("__empty__");
  return Status::OK();
}

/// The record keys of a table that does not store them. Empty if it has no key fields either.
Result<ArrayPtr> DeriveKeys(const hudi::TableConfig& config, const arrow::ArrayVector& columns,
                            int64_t rows) {
  std::vector<Cells> parts;
  for (size_t i = 0; i < columns.size(); ++i) {
    const arrow::Field field(config.key_fields[i], columns[i]->type());
    ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), Cells::Make(field, columns[i]));
  }
  const bool is_named = config.KeyNamesItsFields();
  BinaryColumnBuilder keys;
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < parts.size(); ++i) {
      if (i != 0) keys.bytes().AppendByte(',');
      if (is_named) {
        keys.bytes().Append(config.key_fields[i]);
        keys.bytes().AppendByte(':');
      }
      ARROW_RETURN_NOT_OK(AppendKeyPart(parts[i], row, is_named, keys.bytes()));
    }
    keys.EndRow();
  }
  return keys.Finish(arrow::utf8());
}

Result<ArrayPtr> ReadKeys(const hudi::TableConfig& config, const std::vector<NamedField>& fields,
                          const arrow::RecordBatch& batch, const RowSelection& rows) {
  ARROW_ASSIGN_OR_RAISE(const arrow::ArrayVector columns, ReadFields(fields, batch, rows));
  if (!config.populates_meta_fields) return DeriveKeys(config, columns, rows.size());
  if (columns[0]->null_count() != 0)
    return Status::Invalid("a row has no ", hudi::kRecordKeyColumn);
  return columns[0];
}

Status VisitBatches(const Snapshot& table, const RowGroup& rows, const RowKeysVisitor& visit,
                    OrderedAs order) {
  const hudi::TableConfig& config = table.config();
  const std::vector<std::string> stored_key = {std::string(hudi::kRecordKeyColumn)};
  ARROW_ASSIGN_OR_RAISE(
      const auto key_fields,
      FindFields(table, config.populates_meta_fields ? stored_key : config.key_fields));
  ARROW_ASSIGN_OR_RAISE(const auto ordering_fields, FindOrderingFields(table, order));
  std::vector<ColumnUse> uses;
  uses.reserve(key_fields.size() + ordering_fields.size());
  for (const NamedField& field : key_fields) uses.push_back(field.use);
  for (const NamedField& field : ordering_fields) uses.push_back(field.use);
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        rows.Read(uses, std::min<int64_t>(rows.BatchRows(uses), 16'384)));
  for (int64_t first = 0; first < rows.num_rows();) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
    const auto all = RowSelection::All(batch->num_rows(), rows.first_row() + first);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr key_texts, ReadKeys(config, key_fields, *batch, all));
    ARROW_ASSIGN_OR_RAISE(const auto ordering, ReadFields(ordering_fields, *batch, all));
    RowKeys keys{.keys = std::static_pointer_cast<arrow::StringArray>(key_texts)};
    ARROW_ASSIGN_OR_RAISE(keys.ordering, EncodeOrdering(ordering, batch->num_rows()));
    ARROW_RETURN_NOT_OK(visit(keys, first));
    first += batch->num_rows();
  }
  return Status::OK();
}

}  // namespace

Result<arrow::FieldVector> OrderingFields(const Snapshot& table, OrderedAs order) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<NamedField> found, FindOrderingFields(table, order));
  arrow::FieldVector fields;
  for (const NamedField& field : found) fields.push_back(field.leaf);
  return fields;
}

Status VisitRowKeys(const Snapshot& table, const RowGroup& rows, const RowKeysVisitor& visit,
                    OrderedAs order) {
  return WithContext(VisitBatches(table, rows, visit, order), rows.file_name());
}

}  // namespace varlake
