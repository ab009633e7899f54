#include "varlake/table/row_source.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "varlake/expr/json_rows.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/partition.h"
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

}  // namespace

Result<std::shared_ptr<arrow::Schema>> TableSchemaFor(const TableSpec& spec,
                                                      const StagedInput& staged,
                                                      const arrow::Schema* stored,
                                                      const std::vector<std::string>& inputs) {
  arrow::FieldVector fields;
  for (size_t i = 0; i < spec.columns.size(); ++i) {
    const PathColumn& column = spec.columns[i];
    if (column.declared) continue;
    fields.push_back(stored != nullptr
                         ? stored->GetFieldByName(column.name)
                         : arrow::field(column.name, staged.seen[i].ChooseType(column)));
    if (fields.back() == nullptr) {
      return Status::Invalid("the table no longer has the column ", Quoted(column.name));
    }
    ARROW_RETURN_NOT_OK(staged.seen[i].Check(column, *fields.back()->type(), inputs));
  }
  const arrow::FieldVector& filled = spec.document_schema->fields();
  fields.insert(fields.end(), filled.begin(), filled.end());
  return arrow::schema(fields);
}

RowSource::RowSource(const StagedInput& staged, const TableSpec& spec,
                     const hudi::TableConfig& config, std::shared_ptr<arrow::Schema> schema)
    : staged_(staged),
      spec_(spec),
      config_(config),
      schema_(std::move(schema)),
      key_format_(config.key_fields, config.KeyNamesItsFields()) {}

Result<std::shared_ptr<arrow::RecordBatch>> RowSource::PathColumns(const StagedChunk& chunk) const {
  ARROW_ASSIGN_OR_RAISE(const auto values, chunk.path_values.Load());
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (int i = 0; i < values->num_columns(); ++i) {
    fields.push_back(schema_->GetFieldByName(spec_.columns[i].name));
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          TypePathValues(*values->column(i), fields.back()));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), chunk.num_rows, std::move(columns));
}

Status RowSource::FormatKeys(const arrow::RecordBatch& path_columns, Identities& identities) const {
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

Result<RowSource::Identities> RowSource::Identify(const StagedChunk& chunk) const {
  ARROW_ASSIGN_OR_RAISE(const auto path_columns, PathColumns(chunk));
  Identities identities;
  ARROW_RETURN_NOT_OK(FindPartitions(*path_columns, identities));
  if (!has_key()) return identities;

  ARROW_RETURN_NOT_OK(FormatKeys(*path_columns, identities));
  arrow::ArrayVector ordering;
  for (const size_t index : spec_.ordering) ordering.push_back(path_columns->columns()[index]);
  ARROW_ASSIGN_OR_RAISE(identities.keys.ordering, EncodeOrdering(ordering, chunk.num_rows));
  return identities;
}

Result<std::shared_ptr<arrow::RecordBatch>> RowSource::Load(const StagedChunk& chunk) const {
  ARROW_ASSIGN_OR_RAISE(const auto path_columns, PathColumns(chunk));
  ARROW_ASSIGN_OR_RAISE(auto rows, chunk.rows.Load());
  for (int i = path_columns->num_columns() - 1; i >= 0; --i) {
    if (spec_.columns[i].declared) continue;
    ARROW_ASSIGN_OR_RAISE(
        rows, rows->AddColumn(0, path_columns->schema()->field(i), path_columns->column(i)));
  }
  if (!has_key()) return rows;
  Identities identities;
  ARROW_RETURN_NOT_OK(FormatKeys(*path_columns, identities));
  return rows->AddColumn(0, std::string(hudi::kRecordKeyColumn), identities.keys.keys);
}

}  // namespace varlake
