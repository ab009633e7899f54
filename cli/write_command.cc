#include <arrow/scalar.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "arguments.h"
#include "command.h"
#include "console.h"
#include "inspect_commands.h"
#include "upkeep_commands.h"

namespace varlake::cli {
namespace {

/// Counts of documents and durations, separated by commas.
Status ParseCommitInterval(std::string_view text, CommitInterval& interval) {
  constexpr int64_t kMost = 1'000'000'000'000;
  for (const auto range : std::views::split(text, ',')) {
    const std::string_view limit(range.begin(), range.end());
    const bool in_milliseconds = limit.ends_with("ms");
    const auto count =
        ParseCount(limit.substr(0, limit.size() - (in_milliseconds ? 2 : 0)), 0, kMost);
    if (count.ok() && in_milliseconds) {
      interval.time = std::chrono::milliseconds(*count);
    } else if (count.ok()) {
      interval.documents = *count;
    } else if (!ParseDuration(limit).Value(&interval.time).ok()) {
      return UsageError(Quoted(limit), " is neither a number of documents nor a time such as 30s");
    }
  }
  return Status::OK();
}

std::string DescribeCounts(const WriteSummary& summary) {
  const auto unless_none = [](int64_t count, std::string_view before, std::string_view after) {
    return count != 0 ? fmt::format("{}{}{}", before, WithCommas(count), after) : "";
  };
  return fmt::format("{} read: {} inserted, {} updated, {} stale{}, {} deleted{}{}",
                     WithCommas(summary.read), WithCommas(summary.inserted),
                     WithCommas(summary.updated), WithCommas(summary.stale),
                     unless_none(summary.skipped, " (", " with nothing to do)"),
                     WithCommas(summary.deleted), unless_none(summary.rejected, ", ", " rejected"),
                     unless_none(summary.replaced, "; ", " old rows replaced"));
}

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
        Choice<FileFormat>(
            "--base-format",
            "Base files: Parquet (default), or Vortex, which released Hudi cannot read",
            {{"parquet", FileFormat::kParquet}, {"vortex", FileFormat::kVortex}},
            options_.base_format),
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
        {"--commit-every", "N|DURATION", "Commit after so many documents, or so long, such as 30s",
         [this](const std::string& text) {
           return ParseCommitInterval(text, options_.commit_every);
         }},
        {"--resume", "",
         "Take only what earlier writes with --resume have not taken from the files",
         &options_.resume},
        {"--retake-changed", "", "With --resume, take a replaced or truncated file as new",
         &options_.retake_changed},
        PinArgument(options_.pin),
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

    TellNewWarnings(summary);
    if (summary.created_table && options_.base_format == FileFormat::kVortex) {
      Tell("note: no released version of Hudi or hudi-rs can read a table with Vortex base files");
    } else if (summary.created_table && Shreds()) {
      Tell(
          "note: released Java Hudi (1.2) and hudi-rs (0.5) support only unshredded Variants, and "
          "can drop shredded fields without an error; "
          "--shredding off makes a table for them, and --shredding unmarked for Spark before 4.1");
    }
    Tell(fmt::format("{} in {:.2f} s, {:.1f} MB/s", DescribeCounts(summary), seconds,
                     static_cast<double>(summary.input_bytes) / 1e6 / seconds));
    if (!common.output) return Status::OK();
    return WriteRecord(*common.output, {{"read", arrow::MakeScalar(summary.read)},
                                        {"inserted", arrow::MakeScalar(summary.inserted)},
                                        {"updated", arrow::MakeScalar(summary.updated)},
                                        {"deleted", arrow::MakeScalar(summary.deleted)},
                                        {"stale", arrow::MakeScalar(summary.stale)},
                                        {"skipped", arrow::MakeScalar(summary.skipped)},
                                        {"rejected", arrow::MakeScalar(summary.rejected)},
                                        {"replaced", arrow::MakeScalar(summary.replaced)},
                                        {"input_bytes", arrow::MakeScalar(summary.input_bytes)},
                                        {"instant", arrow::MakeScalar(summary.instant)}});
  }

 private:
  Result<WriteSummary> WriteShowingProgress() {
    std::optional<ProgressLine> line(std::in_place);
    WriteOptions options = options_;
    options.on_progress = [&line](const Progress& progress) {
      line->Show(progress.stage == Progress::Stage::kReading ? "reading" : "writing", progress.rows,
                 progress.fraction);
    };
    if (options.commit_every.documents || options.commit_every.time) {
      options.on_commit = [&](const WriteSummary& commit) {
        line.emplace();
        TellNewWarnings(commit);
        Tell("commit " + commit.instant + ": " + DescribeCounts(commit));
      };
    }
    return Write(table_, inputs_, options);
  }

  void TellNewWarnings(const WriteSummary& summary) {
    for (const std::string& warning : summary.warnings) {
      if (told_.insert(warning).second) TellWarnings({warning});
    }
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
  std::set<std::string> told_;
};

}  // namespace

std::unique_ptr<Command> MakeWriteCommand() { return std::make_unique<WriteCommand>(); }

}  // namespace varlake::cli
