#include "output.h"

#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "console.h"
#include "display_text.h"
#include "varlake/expr/json_rows.h"

namespace varlake::cli {
namespace {

/// Text is formatted a slice at a time, so that its buffer stays in the cache.
class TextOutput : public RowOutput {
 public:
  Status Write(const arrow::RecordBatch& batch) final {
    constexpr int64_t kSliceRows = 512;
    constexpr size_t kFlushBytes = size_t{256} << 10;
    Status status;
    for (int64_t row = 0; row < batch.num_rows() && status.ok(); row += kSliceRows) {
      status = Format(*batch.Slice(row, kSliceRows));
      if (text_.size() >= kFlushBytes) ARROW_RETURN_NOT_OK(Finish());
    }
    return status & Finish();
  }

  Status Finish() final {
    const Status status =
        on_terminal_ ? WriteOutput(WithoutControls(text_.view())) : WriteOutput(text_.view());
    text_.Clear();
    return status;
  }

 protected:
  ByteBuffer& text() { return text_; }

 private:
  /// Appends whole rows to text().
  virtual Status Format(const arrow::RecordBatch& rows) = 0;

  const bool on_terminal_ = OutputIsTerminal();
  ByteBuffer text_;
};

class JsonLinesOutput final : public TextOutput {
  Status Format(const arrow::RecordBatch& rows) override { return WriteJsonLines(text(), rows); }
};

/// Whether a spreadsheet would compute the text. Apostrophes in front are looked past, so that the
/// one that defuses it can be told from them.
bool LooksLikeFormula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' \t\r\n"), text.size()));
  if (text.starts_with('=') || text.starts_with('@')) return true;
  if (!text.starts_with('+') && !text.starts_with('-')) return false;
  // A sign alone, or before a plain number, is harmless and common.
  return text.find_first_not_of("0123456789.", 1) != std::string_view::npos;
}

/// NULL is an empty field and the empty string a quoted one.
class CsvOutput final : public TextOutput {
 public:
  explicit CsvOutput(const arrow::Schema& schema) {
    for (const auto& field : schema.fields()) {
      if (!text().empty()) text().AppendByte(',');
      AppendField(field->name(), /*is_text=*/true);
    }
    text().AppendByte('\n');
  }

 private:
  Status Format(const arrow::RecordBatch& rows) override {
    ARROW_ASSIGN_OR_RAISE(const std::vector<Cells> columns, CellsOf(rows));
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      const size_t start = text().size();
      if (Status status = AppendRow(columns, row); !status.ok()) {
        text().Truncate(start);
        return status;
      }
    }
    return Status::OK();
  }

  Status AppendRow(const std::vector<Cells>& columns, int64_t row) {
    for (const Cells& column : columns) {
      if (&column != columns.data()) text().AppendByte(',');
      if (column.IsNull(row)) continue;
      cell_.Clear();
      const Status status = WriteCellText(cell_, column, row);
      if (!status.ok()) return WithContext(status, "column ", Quoted(column.name()));
      AppendField(cell_.view(),
                  column.type() == CellType::kText || column.type() == CellType::kBinary);
    }
    text().AppendByte('\n');
    return Status::OK();
  }

  void AppendField(std::string_view field, bool is_text) {
    // Spreadsheets may also split at semicolons and tabs.
    const auto is_special = [](char c) {
      return c == '"' || c == ',' || c == '\n' || c == '\r' || c == ';' || c == '\t';
    };
    const bool defuses = is_text && LooksLikeFormula(field);
    if (!field.empty() && !defuses && std::ranges::none_of(field, is_special))
      return text().Append(field);
    text().Append(defuses ? "\"'" : "\"");
    for (const char c : field) {
      if (c == '"') text().AppendByte('"');
      text().AppendByte(c);
    }
    text().AppendByte('"');
  }

  ByteBuffer cell_;
};

class StandardOutputStream final : public arrow::io::OutputStream {
 public:
  Status Write(const void* data, int64_t size) override {
    position_ += size;
    return WriteOutput({static_cast<const char*>(data), static_cast<size_t>(size)});
  }
  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  int64_t position_ = 0;
};

class ArrowOutput final : public RowOutput {
 public:
  explicit ArrowOutput(std::shared_ptr<arrow::ipc::RecordBatchWriter> writer)
      : writer_(std::move(writer)) {}

  Status Write(const arrow::RecordBatch& batch) override {
    return writer_->WriteRecordBatch(batch);
  }
  Status Finish() override { return writer_->Close(); }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

OutputFormat RowFormat(std::optional<OutputFormat> asked) {
  return asked.value_or(OutputIsTerminal() ? OutputFormat::kTable : OutputFormat::kJsonLines);
}

Result<std::unique_ptr<RowOutput>> RowOutput::Open(OutputFormat format,
                                                   const std::shared_ptr<arrow::Schema>& schema) {
  switch (format) {
    case OutputFormat::kTable:
      return MakeTableOutput(*schema);
    case OutputFormat::kJsonLines:
      return std::make_unique<JsonLinesOutput>();
    case OutputFormat::kCsv:
      return std::make_unique<CsvOutput>(*schema);
    case OutputFormat::kArrow:
      break;
  }
  if (OutputIsTerminal())
    return UsageError("--output arrow is binary; send it to a file or a pipe");
  ARROW_ASSIGN_OR_RAISE(
      auto writer, arrow::ipc::MakeStreamWriter(std::make_shared<StandardOutputStream>(), schema));
  return std::make_unique<ArrowOutput>(std::move(writer));
}

Result<std::shared_ptr<arrow::Scalar>> AsStruct(const Record& record) {
  std::vector<std::string> names;
  arrow::ScalarVector values;
  for (const auto& [name, value] : record) {
    names.push_back(name);
    values.push_back(value);
  }
  return arrow::StructScalar::Make(std::move(values), std::move(names));
}

Status WriteRows(OutputFormat format, const arrow::RecordBatch& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto output, RowOutput::Open(format, rows.schema()));
  ARROW_RETURN_NOT_OK(output->Write(rows));
  return output->Finish();
}

Status WriteRecord(OutputFormat format, const Record& record) {
  ARROW_ASSIGN_OR_RAISE(const auto value, AsStruct(record));
  ARROW_ASSIGN_OR_RAISE(const auto row, arrow::MakeArrayFromScalar(*value, 1));
  ARROW_ASSIGN_OR_RAISE(const auto batch, arrow::RecordBatch::FromStructArray(row));
  return WriteRows(format, *batch);
}

}  // namespace varlake::cli
