#include "varlake/table/write/write_input.h"

#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <filesystem>

#include "varlake/hudi/table_config.h"
#include "varlake/ingest/typed_rows.h"
#include "varlake/table/read/folder_columns.h"
#include "varlake/table/stored_options.h"
#include "varlake/table/table_spec.h"
#include "varlake/table/writer_turn.h"

namespace varlake {
namespace {

InputFormat FormatFor(const WriteOptions& options, const WriteOptions& remembered) {
  const InputFormat usual = remembered.documents.format;
  // Documents that name keys to delete are no change events.
  const bool suits = usual == InputFormat::kMongo || (usual == InputFormat::kDebezium &&
                                                      options.operation != WriteOperation::kDelete);
  return options.documents.format == InputFormat::kAuto && suits ? usual : options.documents.format;
}

/// Nothing if there is no table yet.
Result<std::optional<WriteOptions>> RememberedOptions(const hudi::TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(const auto config, hudi::LoadTableConfig(table));
  if (!config) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(std::optional<WriteOptions> own, LoadOptions(table));
  if (own) return own;
  // Of another engine's table it matters only that it declares columns, and whether it has a key.
  return WriteOptions{.key = config->key_fields.empty() ? "" : config->key_fields.front(),
                      .documents = {.schema = "declared variant"}};
}

Result<std::string> UnansweredDeletesOf(const hudi::TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(auto config, hudi::LoadTableConfig(table));
  if (!config) return "";
  // Or another writer could archive the commit between the two reads.
  ARROW_ASSIGN_OR_RAISE(const auto lock, LockTable(table));
  ARROW_ASSIGN_OR_RAISE(const auto timeline, hudi::Timeline::Load(table, *std::move(config)));
  ARROW_ASSIGN_OR_RAISE(const Ledger ledger, Ledger::Read(timeline));
  return ledger.unanswered_deletes;
}

/// Spark, DuckDB and pyarrow keep a dataset's partition columns only in the names of its folders.
Status AddFolderColumns(std::vector<Input>& inputs) {
  std::vector<FolderValues> values(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const auto& folder : std::filesystem::path(inputs[i].name).parent_path()) {
      AddFolderValue(folder.string(), values[i]);
    }
  }
  for (const auto& column : FolderColumns(values, arrow::Schema(arrow::FieldVector{}))) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::optional<std::string>& text = values[i][column->name()];
      ARROW_ASSIGN_OR_RAISE(inputs[i].constants[column->name()],
                            text ? arrow::Scalar::Parse(column->type(), *text)
                                 : arrow::MakeNullScalar(column->type()));
    }
  }
  return Status::OK();
}

Result<WriteInput> Open(std::vector<Input> inputs, const WriteOptions& options,
                        const ReadOptions& read) {
  WriteInput input{.options = options};
  input.options.documents.format = read.format;
  ARROW_RETURN_NOT_OK(AddFolderColumns(inputs));
  ARROW_ASSIGN_OR_RAISE(input.reader, DocumentReader::Open(std::move(inputs), read));
  return input;
}

/// The given schema, or else that of rows which are stored as they come.
Result<std::string> SchemaFor(const WriteInput& input) {
  const DocumentOptions& documents = input.options.documents;
  if (!documents.schema.empty() || !documents.records.empty() ||
      documents.format == InputFormat::kDebezium || documents.format == InputFormat::kMongo) {
    return documents.schema;
  }
  ARROW_ASSIGN_OR_RAISE(const auto schemas, input.reader->Columns());
  return ColumnsAsDdl(schemas);
}

}  // namespace

ReadOptions ReadOptionsFor(const WriteOptions& options, const WriteOptions& remembered) {
  const DocumentOptions& documents = options.documents;
  ReadOptions read{.format = FormatFor(options, remembered),
                   .records = documents.records,
                   .rejects = documents.rejects,
                   .strict = documents.strict,
                   .keeps_envelopes = remembered.key.empty(),
                   .key_order = documents.key_order.value_or(
                       remembered.documents.key_order.value_or(KeyOrder::kUtf8))};
  read.chunk_bytes = std::clamp<int64_t>(options.resources.memory_limit / 256, 4 << 10, 2 << 20);
  const auto spec = TableSpec::FromOptions(remembered);
  if (spec.ok() && spec->key.size() == 1) read.sole_key = spec->columns[spec->key[0]].path;
  if (spec.ok() && !spec->declares_columns()) {
    read.table_columns = spec->document_schema->field_names();
    for (const PathColumn& column : spec->columns) read.table_columns.push_back(column.name);
  }
  if (options.on_progress) {
    read.on_progress = [tell = options.on_progress](int64_t rows, std::optional<double> fraction) {
      tell({.stage = Progress::Stage::kReading, .rows = rows, .fraction = fraction});
    };
  }
  return read;
}

Result<WriteInput> OpenWriteInput(const hudi::TableLocation& table, std::vector<Input> inputs,
                                  const WriteOptions& options, bool may_grow) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<WriteOptions> remembered, RememberedOptions(table));
  ReadOptions read = ReadOptionsFor(options, remembered.value_or(options));
  // A new table takes the input's columns as its own.
  if (!remembered) read.table_columns.clear();
  read.may_grow = may_grow;
  if (remembered && read.format == InputFormat::kDebezium) {
    ARROW_ASSIGN_OR_RAISE(read.unanswered_deletes, UnansweredDeletesOf(table));
  }
  ARROW_ASSIGN_OR_RAISE(WriteInput input, Open(std::move(inputs), options, read));
  if (remembered || options.operation == WriteOperation::kDelete) return input;

  if (read.format == InputFormat::kDebezium && !options.key.empty() && options.order_by.empty()) {
    input.options.order_by = kSourcePosition;
  }
  ARROW_ASSIGN_OR_RAISE(const std::string schema, SchemaFor(input));
  if (schema == options.documents.schema) return input;
  if (const auto fit = TableSpec::FromOptions({.documents = {.schema = schema}}); fit.ok()) {
    input.options.documents.schema = schema;
  } else {
    input.reader->AddWarning("the rows are stored whole, in the Variant column data, since " +
                             fit.status().message());
  }
  return input;
}

Result<WriteInput> OpenConvertInput(const std::string& pattern, const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto files, ExpandInputs({pattern}, options.documents.rejects));
  ReadOptions read = ReadOptionsFor(options, options);
  read.table_columns.clear();
  ARROW_ASSIGN_OR_RAISE(WriteInput input, Open(FileInputs(files), options, read));
  ARROW_ASSIGN_OR_RAISE(input.options.documents.schema, SchemaFor(input));
  return input;
}

}  // namespace varlake
