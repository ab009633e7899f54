#include "varlake/convert.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <optional>
#include <random>

#include "varlake/expr/json_rows.h"
#include "varlake/ingest/row_builder.h"
#include "varlake/parquet/nearest_types.h"
#include "varlake/table/files/distribute.h"
#include "varlake/table/write/staging.h"
#include "varlake/table/write/write_input.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

using OutputPtr = std::shared_ptr<arrow::io::OutputStream>;

/// Nothing for a file that is not columnar.
std::optional<FileFormat> FormatOf(std::string_view path) {
  if (path.ends_with(".parquet")) return FileFormat::kParquet;
  if (path.ends_with(".vortex")) return FileFormat::kVortex;
  return std::nullopt;
}

struct ColumnarOutput {
  FileFormat format;
  OutputPtr file;
};

bool IsJson(std::string_view path) {
  return path.ends_with(".jsonl") || path.ends_with(".ndjson") || path.ends_with(".json");
}

class PlainFileSink : public FileSink {
 public:
  explicit PlainFileSink(ColumnarOutput output) : output_(std::move(output)) {}

  FileFormat format() const override { return output_.format; }

  Status Append(const PlannedFile& plan, const EncodedRows& row_group, int64_t /*rows*/) override {
    if (!writer_) writer_ = plan.NewWriter(output_.file);
    return writer_->Append(row_group);
  }
  Status Finish() override { return writer_->Finish(); }

 private:
  ColumnarOutput output_;
  std::unique_ptr<FileWriter> writer_;
};

Result<ConvertSummary> WriteColumns(const StagedInput& staged,
                                    const std::shared_ptr<arrow::Schema>& schema,
                                    const ColumnarOutput& output, const ConvertOptions& options) {
  ARROW_ASSIGN_OR_RAISE(Layouts forced, ForcedLayouts(options.documents.shredding, *schema));
  ARROW_RETURN_NOT_OK(Distribute(
      {.chunks = staged.ToWrite(),
       .destination_of_row = std::vector<int32_t>(staged.num_rows, 0),
       .destinations = {{.even_if_empty = true}},
       .open = [&](size_t /*destination*/) { return std::make_unique<PlainFileSink>(output); },
       .schema = schema,
       .forced_layouts = std::move(forced),
       .resources = options.resources}));
  return ConvertSummary{.rows = staged.num_rows, .warnings = staged.warnings};
}

Result<ConvertSummary> DocumentsToColumns(const std::string& input, const ColumnarOutput& output,
                                          const ConvertOptions& options) {
  ARROW_ASSIGN_OR_RAISE(
      const WriteInput opened,
      OpenConvertInput(input, {.documents = options.documents, .resources = options.resources}));
  TableSpec spec{.options = opened.options};
  ARROW_ASSIGN_OR_RAISE(spec.document_schema, DocumentSchema(opened.options.documents.schema));
  ARROW_RETURN_NOT_OK(ForcedLayouts(options.documents.shredding, *spec.document_schema));
  ARROW_ASSIGN_OR_RAISE(const auto staged,
                        StageInput(*opened.reader, spec, nullptr, opened.options));
  return WriteColumns(*staged, spec.document_schema, output, options);
}

Result<ConvertSummary> RowsToColumns(ScanReader& rows, const ColumnarOutput& output,
                                     const ConvertOptions& options) {
  StagedInput staged(options.resources);
  const bool to_parquet = output.format == FileFormat::kParquet;
  const auto schema = to_parquet ? NearestParquetTypes(*rows.schema()) : rows.schema();
  for (const auto& next : rows) {
    ARROW_ASSIGN_OR_RAISE(auto batch, next);
    if (to_parquet) {
      ARROW_ASSIGN_OR_RAISE(batch, InParquetTypes(*batch, schema));
    }
    StagedChunk& chunk = staged.chunks.emplace_back();
    chunk.first_row = std::exchange(staged.num_rows, staged.num_rows + batch->num_rows());
    chunk.num_rows = batch->num_rows();
    ARROW_ASSIGN_OR_RAISE(chunk.rows, staged.row_store.Put(*batch));
  }
  return WriteColumns(staged, schema, output, options);
}

Status WriteDocuments(ByteBuffer& out, const arrow::RecordBatch& batch) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Cells> cells, CellsOf(batch));
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    ARROW_RETURN_NOT_OK(WriteCellJson(out, cells[0], row));
    out.AppendByte('\n');
  }
  return Status::OK();
}

Result<ConvertSummary> RowsToJson(ScanReader& rows, const OutputPtr& file) {
  const bool is_bare = rows.schema()->num_fields() == 1 && IsVariant(*rows.schema()->field(0));
  ConvertSummary summary;
  ByteBuffer text;
  for (const auto& next : rows) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    text.Clear();
    ARROW_RETURN_NOT_OK(is_bare ? WriteDocuments(text, *batch) : WriteJsonLines(text, *batch));
    ARROW_RETURN_NOT_OK(file->Write(text.view()));
    summary.rows += batch->num_rows();
  }
  return summary;
}

bool ReshapesRows(const DocumentOptions& documents) {
  return !documents.schema.empty() || documents.key_order || !documents.records.empty() ||
         (documents.format != InputFormat::kAuto && documents.format != InputFormat::kParquet);
}

/// Whether the input is one columnar file, whose rows are wanted as they are.
Result<bool> IsScanned(const std::string& input, const DocumentOptions& documents) {
  if (!FormatOf(input) || ReshapesRows(documents)) return false;
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(input));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(input));
  return entry.has_value();
}

Result<ConvertSummary> ConvertInto(const std::string& input, const OutputPtr& file,
                                   std::optional<FileFormat> format,
                                   const ConvertOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const bool is_scanned, IsScanned(input, options.documents));
  if (format && !is_scanned) return DocumentsToColumns(input, {*format, file}, options);
  ARROW_ASSIGN_OR_RAISE(const auto rows, Scan({input}, {.resources = options.resources}));
  return format ? RowsToColumns(*rows, {*format, file}, options) : RowsToJson(*rows, file);
}

Status CheckRequest(const std::string& input, const std::string& output,
                    const DocumentOptions& documents) {
  if (!FormatOf(output) && !IsJson(output)) {
    return UsageError(output,
                      ": the output must end in .parquet, .vortex, .jsonl, .ndjson or .json");
  }
  if (!FormatOf(input) && !FormatOf(output)) {
    return UsageError("one of the two files must end in .parquet or .vortex");
  }
  if (IsJson(output) && ReshapesRows(documents)) {
    return UsageError(
        "a schema, a key order, a format and records apply only to Parquet and Vortex output");
  }
  if (IsJson(output) && !documents.shredding.empty()) {
    return UsageError("shredding applies only to Parquet and Vortex output");
  }
  return Status::OK();
}

}  // namespace

Result<ConvertSummary> Convert(const std::string& input, const std::string& output,
                               const ConvertOptions& options) {
  // First, since it refuses a path with a secret without showing it.
  ARROW_ASSIGN_OR_RAISE(const auto storage, StorageFor(output));
  ARROW_RETURN_NOT_OK(CheckRequest(input, output, options.documents));
  const std::string draft = fmt::format("{}.{:08x}.draft", output, std::random_device()());
  ARROW_ASSIGN_OR_RAISE(const auto file, storage->Create(draft));

  ConvertSummary summary;
  const Status status = CatchExceptions([&] {
    ARROW_ASSIGN_OR_RAISE(summary, ConvertInto(input, file, FormatOf(output), options));
    ARROW_RETURN_NOT_OK(file->Close());
    return storage->Replace(draft, output);
  });
  if (status.ok()) return summary;
  ARROW_UNUSED(storage->Remove(draft));
  return status;
}

}  // namespace varlake
