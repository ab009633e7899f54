#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/scalar.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "arguments.h"
#include "command.h"
#include "console.h"
#include "display_text.h"

namespace varlake::cli {
namespace {

using Count = ScanStatistics::Count;

/// A small file's bytes may be read twice, first with its footer.
int64_t Skipped(Count count) { return std::max<int64_t>(count.total - count.read, 0); }

std::string Describe(const ScanStatistics& statistics) {
  std::string text;
  const auto add = [&](std::string_view name, Count count, std::string (*show)(int64_t)) {
    text += fmt::format("{:<12}{} of {} read, {} skipped\n", name, show(count.read),
                        show(count.total), show(Skipped(count)));
  };
  add("files", statistics.files, WithCommas);
  add("row groups", statistics.row_groups, WithCommas);
  add("columns", statistics.columns, WithCommas);
  add("bytes", statistics.bytes, HumanBytes);
  text += fmt::format("{:<12}{}\n", "rows", WithCommas(statistics.rows));
  if (!statistics.column_bytes.empty()) text += "\nleaf columns read:\n";
  for (const auto& [path, bytes] : statistics.column_bytes) {
    const DisplayText shown = ForDisplay(path, std::numeric_limits<int16_t>::max());
    text += fmt::format("{:>10}  {}\n", HumanBytes(bytes), shown.text);
  }
  return text;
}

Result<std::shared_ptr<arrow::Scalar>> LeafColumns(const ScanStatistics& statistics) {
  arrow::StringBuilder paths;
  arrow::Int64Builder sizes;
  for (const auto& [path, bytes] : statistics.column_bytes) {
    ARROW_RETURN_NOT_OK(paths.Append(path));
    ARROW_RETURN_NOT_OK(sizes.Append(bytes));
  }
  arrow::ArrayVector members(2);
  ARROW_RETURN_NOT_OK(paths.Finish(&members[0]));
  ARROW_RETURN_NOT_OK(sizes.Finish(&members[1]));
  ARROW_ASSIGN_OR_RAISE(
      auto leaves, arrow::StructArray::Make(members, std::vector<std::string>{"path", "bytes"}));
  return std::make_shared<arrow::ListScalar>(std::move(leaves));
}

Result<Record> AsRecord(const ScanStatistics& statistics) {
  const std::array<std::pair<const char*, Count>, 4> counts = {{
      {"files", statistics.files},
      {"row_groups", statistics.row_groups},
      {"columns", statistics.columns},
      {"bytes", statistics.bytes},
  }};
  Record record;
  for (const auto& [name, count] : counts) {
    ARROW_ASSIGN_OR_RAISE(auto value, AsStruct({{"read", arrow::MakeScalar(count.read)},
                                                {"skipped", arrow::MakeScalar(Skipped(count))},
                                                {"total", arrow::MakeScalar(count.total)}}));
    record.emplace_back(name, std::move(value));
  }
  record.emplace_back("rows", arrow::MakeScalar(statistics.rows));
  ARROW_ASSIGN_OR_RAISE(auto leaves, LeafColumns(statistics));
  record.emplace_back("leaf_columns", std::move(leaves));
  return record;
}

Status Explain(ScanReader& reader, OutputFormat format) {
  for (const auto& batch : reader) ARROW_RETURN_NOT_OK(batch);
  if (format == OutputFormat::kTable) return WriteOutput(Describe(reader.statistics()));
  ARROW_ASSIGN_OR_RAISE(const Record record, AsRecord(reader.statistics()));
  return WriteRecord(format, record);
}

Status Print(ScanReader& reader, OutputFormat format) {
  ARROW_ASSIGN_OR_RAISE(const auto output, RowOutput::Open(format, reader.schema()));
  // Behind a pipe, the rows may still be on their way to the same terminal.
  const bool shows_progress = OutputIsFile();
  ProgressLine progress;
  int64_t rows = 0;
  for (const auto& batch : reader) {
    ARROW_RETURN_NOT_OK(batch);
    ARROW_RETURN_NOT_OK(output->Write(**batch));
    rows += (*batch)->num_rows();
    if (shows_progress) progress.Show("scanning", rows);
  }
  return output->Finish();
}

class ScanCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "scan",
        "Query a Hudi table, or Parquet or Vortex files",
        {R"(varlake scan lake/events --select "id, data:user.name::string" --where "data:n > 1")",
         "varlake scan spark/*.parquet --policy spark --output csv"},
        {
            {"SOURCE", "...", "A table, or data files and folders of them", &sources_},
            {"--select", "EXPRS", "What to output, in Spark SQL (default: *)", &options_.select},
            {"--where", "EXPR", "Which rows to output", &options_.where},
            {"--limit", "N", "Stop after this many rows",
             [this](const std::string& text) {
               return ParseCount(text, 0, std::numeric_limits<int64_t>::max())
                   .Value(&options_.limit);
             }},
            {"--as-of", "TIME", "Read the table as it was: an instant, or '2026-03-01 12:00'",
             &options_.as_of},
            {"--read-optimized", "", "Read base files alone, without what is still in logs",
             &options_.read_optimized},
            Choice<UnshredOptions>(
                "--policy", "Read doubtful shredding as the specification (default) or Spark does",
                {{"parquet", {}}, {"spark", UnshredOptions::Spark()}}, options_.unshred),
            {"--variant", "COLUMN", "A Variant that its file does not mark as one. Repeatable",
             &options_.variant_columns},
            {"--explain", "", "Run the scan, and show what it read and skipped instead of rows",
             &explain_},
        }};
  }

  Status Run(const CommonOptions& common) override {
    options_.resources = common.resources;
    ARROW_ASSIGN_OR_RAISE(const auto reader, Scan(sources_, options_));
    Status status = explain_ ? Explain(*reader, common.output.value_or(OutputFormat::kTable))
                             : Print(*reader, RowFormat(common.output));
    if (status.ok()) TellWarnings(reader->warnings());
    return status;
  }

 private:
  std::vector<std::string> sources_;
  ScanOptions options_;
  bool explain_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeScanCommand() { return std::make_unique<ScanCommand>(); }

}  // namespace varlake::cli
