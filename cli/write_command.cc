#include <arrow/scalar.h>
#include <fmt/format.h>

#include <algorithm>

#include "arguments.h"
#include "command.h"
#include "console.h"
#include "upkeep_commands.h"

namespace varlake::cli {
namespace {

class WriteCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Argument> arguments = {
        {"TABLE", "", "The table's folder. It is created if it does not exist", &table_},
        {"INPUT", "...", "Files, globs or folders of JSON, Parquet or Arrow; - is standard input",
         &inputs_},
        {"--key", "PATH[,PATH]", "What identifies a row (default: rows are appended)",
         &options_.key},
        {"--order-by", "PATH[,PATH]",
         "Among rows of one key the greatest wins (default: the latest)", &options_.order_by},
        {"--partition-by", "PATH|day(PATH)", "Keep rows in one folder per value",
         &options_.partition_by},
        Choice<WriteOperation>("--op",
                               "Upsert (default); insert new keys only; delete the documents' "
                               "keys; or replace all rows",
                               {{"upsert", WriteOperation::kUpsert},
                                {"insert", WriteOperation::kInsert},
                                {"delete", WriteOperation::kDelete},
                                {"overwrite", WriteOperation::kOverwrite}},
                               options_.operation),
        Choice<TableType>("--type", "Merge-on-read (default) or copy-on-write",
                          {{"mor", TableType::kMergeOnRead}, {"cow", TableType::kCopyOnWrite}},
                          options_.type),
        Choice<LogFormat>("--log-format", "Log blocks: Parquet (default), or Avro, never shredded",
                          {{"parquet", LogFormat::kParquet}, {"avro", LogFormat::kAvro}},
                          options_.log_format),
        Choice<ChangeLogging>("--cdc", "What Hudi's change files hold (default: there are none)",
                              {{"op_key_only", ChangeLogging::kOpKeyOnly},
                               {"data_before", ChangeLogging::kDataBefore},
                               {"data_before_after", ChangeLogging::kDataBeforeAfter}},
                              options_.cdc),
        {"--file-size", "SIZE", "The size on disk that base files aim for (default: 128MiB)",
         [this](const std::string& text) {
           return ParseSize(text).Value(&options_.file_bytes.emplace());
         }},
        RemoveMetadataTableArgument(options_),
    };
    AddDocumentArguments(options_.documents, arguments);
    AddUpkeepArguments(options_.upkeep, arguments);
    return {"write",
            "Upsert JSON into a Hudi table, which remembers its options",
            {"varlake write lake/events day1.jsonl.gz --key id --order-by time_us",
             "varlake write lake/events day2.jsonl.gz"},
            std::move(arguments)};
  }

  Status Run(const CommonOptions& common) override {
    const Stopwatch stopwatch;
    options_.resources = common.resources;
    ARROW_ASSIGN_OR_RAISE(const WriteSummary summary, WriteShowingProgress());
    const double seconds = stopwatch.seconds();

    TellWarnings(summary.warnings);
    if (summary.created_table && Shreds()) {
      Tell(
          "note: released Java Hudi (1.2) and hudi-rs (0.5) support only unshredded Variants, and "
          "can drop shredded fields without an error; "
          "--shredding off makes a table for them, and --shredding unmarked for Spark before 4.1");
    }
    Tell(fmt::format("{} inserted, {} updated, {} stale, {} deleted{}{} in {:.2f} s, {:.1f} MB/s",
                     WithCommas(summary.inserted), WithCommas(summary.updated),
                     WithCommas(summary.stale), WithCommas(summary.deleted),
                     summary.skipped != 0 ? ", " + WithCommas(summary.skipped) + " skipped" : "",
                     summary.rejected != 0 ? ", " + WithCommas(summary.rejected) + " rejected" : "",
                     seconds, static_cast<double>(summary.input_bytes) / 1e6 / seconds));
    if (!common.output) return Status::OK();
    return WriteRecord(*common.output, {{"inserted", arrow::MakeScalar(summary.inserted)},
                                        {"updated", arrow::MakeScalar(summary.updated)},
                                        {"deleted", arrow::MakeScalar(summary.deleted)},
                                        {"stale", arrow::MakeScalar(summary.stale)},
                                        {"skipped", arrow::MakeScalar(summary.skipped)},
                                        {"rejected", arrow::MakeScalar(summary.rejected)},
                                        {"input_bytes", arrow::MakeScalar(summary.input_bytes)},
                                        {"instant", arrow::MakeScalar(summary.instant)}});
  }

 private:
  Result<WriteSummary> WriteShowingProgress() const {
    ProgressLine line;
    WriteOptions options = options_;
    options.on_progress = [&line](const Progress& progress) {
      line.Show(progress.stage == Progress::Stage::kReading ? "reading" : "writing", progress.rows,
                progress.fraction);
    };
    return Write(table_, inputs_, options);
  }

  bool Shreds() const {
    const std::vector<std::string>& entries = options_.documents.shredding;
    const auto is_off = [](std::string_view layout) {
      return layout == "off" || layout == "unmarked";
    };
    const auto ends_in_off = [&](std::string_view entry) {
      return is_off(entry.substr(entry.rfind('=') + 1));
    };
    return std::ranges::none_of(entries, is_off) || !std::ranges::all_of(entries, ends_in_off);
  }

  std::string table_;
  std::vector<std::string> inputs_;
  WriteOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeWriteCommand() { return std::make_unique<WriteCommand>(); }

}  // namespace varlake::cli
