#include "varlake/table/write/row_source.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>

#include "varlake/expr/json_rows.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/partition.h"
#include "varlake/shredding/conform.h"
#include "varlake/table/evolution.h"
#include "varlake/table/ordering.h"
#include "varlake/util/string_interner.h"

namespace varlake {
namespace {

/// The text of some columns' values, a row at a time. NULL is empty.
class RowTexts {
 public:
  static Result<RowTexts> Make(const arrow::RecordBatch& batch,
                               const std::vector<size_t>& columns) {
    RowTexts texts;
    ARROW_ASSIGN_OR_RAISE(texts.batch_, batch.SelectColumns({columns.begin(), columns.end()}));
    ARROW_ASSIGN_OR_RAISE(texts.cells_, CellsOf(*texts.batch_));
    texts.buffers_.resize(columns.size());
    texts.values_.resize(columns.size());
    return texts;
  }

  Status Read(int64_t row) {
    const arrow::ArrayDataVector& columns = batch_->column_data();
    for (size_t i = 0; i < values_.size(); ++i) {
      buffers_[i].Clear();
      if (columns[i]->IsValid(row)) ARROW_RETURN_NOT_OK(WriteCellText(buffers_[i], cells_[i], row));
      values_[i] = buffers_[i].view();
    }
    return Status::OK();
  }

  const std::vector<std::string_view>& values() const { return values_; }

 private:
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::vector<Cells> cells_;
  std::vector<ByteBuffer> buffers_;
  std::vector<std::string_view> values_;
};

/// The text of a column of strings or integers, as most keys are. Null for any other.
Result<std::shared_ptr<arrow::StringArray>> PlainKeys(std::shared_ptr<arrow::Array> column) {
  if (column->null_count() != 0) return nullptr;
  if (column->type_id() == arrow::Type::INT64) {
    BinaryColumnBuilder keys;
    for (const int64_t key : std::span(column->data()->GetValues<int64_t>(1), column->length())) {
      const fmt::format_int digits(key);
      keys.Append({digits.data(), digits.size()});
    }
    ARROW_ASSIGN_OR_RAISE(column, keys.Finish(arrow::utf8()));
  }
  if (column->type_id() != arrow::Type::STRING) return nullptr;
  return std::static_pointer_cast<arrow::StringArray>(column);
}

/// Replaces the field of the same name, or else comes last.
void Put(const std::shared_ptr<arrow::Field>& field, arrow::FieldVector& fields) {
  const auto same = std::ranges::find(fields, field->name(), &arrow::Field::name);
  (same != fields.end() ? *same : fields.emplace_back()) = field;
}

/// In a table of whole documents, nothing fills a column that another engine has added.
Status CheckCanStayNull(const TableSpec& spec, const arrow::Field& field) {
  if (field.nullable() || spec.document_schema->GetFieldIndex(field.name()) >= 0 ||
      std::ranges::count(spec.columns, field.name(), &PathColumn::name) != 0) {
    return Status::OK();
  }
  return Status::NotImplemented("the column ", Quoted(field.name()),
                                " is required, but whole documents do not fill it");
}

}  // namespace

Result<std::shared_ptr<arrow::Schema>> TableSchemaFor(const TableSpec& spec,
                                                      const StagedInput& staged,
                                                      const arrow::Schema* stored,
                                                      const std::vector<std::string>& inputs) {
  arrow::FieldVector fields;
  if (stored != nullptr) fields = hudi::WithoutMetaColumns(*stored)->fields();
  for (const auto& field : fields) ARROW_RETURN_NOT_OK(CheckCanStayNull(spec, *field));
  for (size_t i = 0; i < spec.columns.size(); ++i) {
    const PathColumn& column = spec.columns[i];
    const auto known = column.declared ? column.FieldIn(*spec.document_schema)
                       : stored != nullptr
                           ? column.FieldIn(*stored)
                           : arrow::field(column.name, staged.seen[i].ChooseType(column));
    if (known == nullptr) {
      return Status::Invalid("the table no longer has the column ", Quoted(column.name));
    }
    if (column.declared) continue;
    const auto type = staged.seen[i].Widen(column, known->type());
    ARROW_RETURN_NOT_OK(staged.seen[i].Check(column, *type, inputs));
    Put(known->WithType(type), fields);
  }
  for (const auto& field : spec.document_schema->fields()) Put(field, fields);
  for (size_t i = 0; i < spec.columns.size(); ++i) {
    if (!staged.seen[i].has_remainders()) continue;
    const auto type = spec.columns[i].FieldIn(arrow::Schema(fields))->type();
    if (type->id() != arrow::Type::STRING)
      Put(arrow::field(kRemainderColumn, arrow::float64()), fields);
  }
  return AsTableTypes(arrow::Schema(fields));
}

RowSource::RowSource(const StagedInput& staged, const TableSpec& spec,
                     const hudi::TableConfig& config, std::shared_ptr<arrow::Schema> schema,
                     WriteOperation operation)
    : staged_(staged),
      spec_(spec),
      config_(config),
      schema_(std::move(schema)),
      operation_(operation),
      key_format_(config.key_fields, config.KeyNamesItsFields()) {}

Result<std::shared_ptr<arrow::RecordBatch>> RowSource::PathColumns(const StagedChunk& chunk) const {
  ARROW_ASSIGN_OR_RAISE(const auto values, chunk.path_values.Load());
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (int i = 0; i < values->num_columns(); ++i) {
    fields.push_back(spec_.columns[i].FieldIn(*schema_)->WithName(spec_.columns[i].name));
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          TypePathValues(*values->column(i), fields.back()));
  }
  const auto last = std::ranges::find_if(spec_.columns, &PathColumn::keeps_remainder);
  if (const auto remainder = schema_->GetFieldByName(kRemainderColumn);
      remainder != nullptr && last != spec_.columns.end()) {
    fields.push_back(remainder);
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          RemaindersOf(*values->columns()[last - spec_.columns.begin()]));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), chunk.num_rows, std::move(columns));
}

Status RowSource::FormatKeys(const arrow::RecordBatch& path_columns, Identities& identities) const {
  if (!config_.KeyNamesItsFields()) {
    ARROW_ASSIGN_OR_RAISE(identities.keys.keys, PlainKeys(path_columns.columns()[spec_.key[0]]));
    if (identities.keys.keys != nullptr) return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(RowTexts texts, RowTexts::Make(path_columns, spec_.key));
  BinaryColumnBuilder keys;
  for (int64_t row = 0; row < path_columns.num_rows(); ++row) {
    ARROW_RETURN_NOT_OK(texts.Read(row));
    if (!key_format_.Append(texts.values(), keys.bytes())) ++identities.escaped_keys;
    keys.EndRow();
  }
  ARROW_ASSIGN_OR_RAISE(const auto array, keys.Finish(arrow::utf8()));
  identities.keys.keys = std::static_pointer_cast<arrow::StringArray>(array);
  return Status::OK();
}

Status RowSource::FindPartitions(const arrow::RecordBatch& path_columns,
                                 Identities& identities) const {
  identities.partition_of_row.resize(path_columns.num_rows());
  if (spec_.partition.empty()) {
    identities.partitions = {""};
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(RowTexts texts, RowTexts::Make(path_columns, spec_.partition));
  StringInterner distinct;
  ByteBuffer joined;
  for (int64_t row = 0; row < path_columns.num_rows(); ++row) {
    ARROW_RETURN_NOT_OK(texts.Read(row));
    joined.Clear();
    for (const std::string_view value : texts.values()) {
      joined.AppendValue(value.size());
      joined.Append(value);
    }
    identities.partition_of_row[row] = distinct.Intern(joined.view());
    if (distinct.size() == identities.partitions.size()) continue;
    const std::vector<std::string> values(texts.values().begin(), texts.values().end());
    ARROW_ASSIGN_OR_RAISE(identities.partitions.emplace_back(),
                          hudi::PartitionPath(config_, values));
  }
  return Status::OK();
}

bool RowSource::may_delete() const {
  const bool has_changes = !staged_.chunks.empty() && !staged_.chunks[0].deletes.empty();
  return operation_ == WriteOperation::kDelete || has_changes ||
         (!spec_.columns.empty() && spec_.columns.back().marks_deletes);
}

std::vector<RowSource::Intent> RowSource::FindIntents(
    const StagedChunk& chunk, const arrow::RecordBatch& path_columns) const {
  std::vector<Intent> intents(chunk.num_rows, Intent::kDelete);
  const auto* marks = spec_.columns.back().marks_deletes
                          ? static_cast<const arrow::BooleanArray*>(
                                path_columns.columns()[spec_.columns.size() - 1].get())
                          : nullptr;
  for (int64_t row = 0; row < chunk.num_rows && operation_ != WriteOperation::kDelete; ++row) {
    const bool is_marked = marks != nullptr && marks->IsValid(row) && marks->Value(row);
    if (!is_marked && (chunk.deletes.empty() || !chunk.deletes[row])) intents[row] = Intent::kPut;
  }
  for (const size_t index : spec_.ordering) {
    const arrow::Array& ordering = *path_columns.columns()[index];
    for (int64_t row = 0; row < ordering.length(); ++row) {
      if (ordering.IsNull(row) && intents[row] != Intent::kPut) intents[row] = Intent::kDeleteAny;
    }
  }
  return intents;
}

Result<RowSource::Identities> RowSource::Identify(const StagedChunk& chunk) const {
  ARROW_ASSIGN_OR_RAISE(const auto path_columns, PathColumns(chunk));
  Identities identities;
  ARROW_RETURN_NOT_OK(FindPartitions(*path_columns, identities));
  if (may_delete()) identities.intents = FindIntents(chunk, *path_columns);
  if (!has_key()) return identities;

  ARROW_RETURN_NOT_OK(FormatKeys(*path_columns, identities));
  arrow::ArrayVector ordering;
  for (const size_t index : spec_.ordering) ordering.push_back(path_columns->columns()[index]);
  if (auto remainder = path_columns->GetColumnByName(kRemainderColumn)) {
    ordering.push_back(std::move(remainder));
  }
  ARROW_ASSIGN_OR_RAISE(identities.keys.ordering, EncodeOrdering(ordering, chunk.num_rows));
  return identities;
}

Result<std::shared_ptr<arrow::RecordBatch>> RowSource::Load(const StagedChunk& chunk) const {
  ARROW_ASSIGN_OR_RAISE(const auto filled, chunk.LoadRows());
  return Complete(chunk, *filled);
}

Result<std::shared_ptr<arrow::RecordBatch>> RowSource::LoadWithoutDocuments(
    const StagedChunk& chunk) const {
  const auto nothing = std::make_shared<arrow::NullArray>(chunk.num_rows);
  const auto schema = arrow::schema({{spec_.document_schema->field(0)->name(), arrow::null()}});
  return Complete(chunk, *arrow::RecordBatch::Make(schema, chunk.num_rows, {nothing}));
}

Result<std::shared_ptr<arrow::RecordBatch>> RowSource::Complete(
    const StagedChunk& chunk, const arrow::RecordBatch& filled) const {
  ARROW_ASSIGN_OR_RAISE(const auto path_columns, PathColumns(chunk));
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const auto& field : schema_->fields()) {
    auto column = filled.GetColumnByName(field->name());
    if (column == nullptr) column = path_columns->GetColumnByName(field->name());
    // Whole documents keep their dictionary of metadata.
    if (column == nullptr ||
        (spec_.declares_columns() && !column->type()->Equals(*field->type()))) {
      ARROW_ASSIGN_OR_RAISE(column, Conform(column, *field, RowSelection::All(chunk.num_rows), {}));
    }
    fields.push_back(field->WithType(column->type()));
    columns.push_back(std::move(column));
  }
  auto rows = arrow::RecordBatch::Make(arrow::schema(fields), chunk.num_rows, std::move(columns));
  if (!has_key()) return rows;
  Identities identities;
  ARROW_RETURN_NOT_OK(FormatKeys(*path_columns, identities));
  return rows->AddColumn(0, std::string(hudi::kRecordKeyColumn), identities.keys.keys);
}

}  // namespace varlake
