#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "arguments.h"
#include "console.h"
#include "inspect_commands.h"
#include "varlake/inspect.h"

namespace varlake::cli {
namespace {

Result<std::shared_ptr<arrow::RecordBatch>> AsRows(const VerifyReport& report) {
  arrow::StringBuilder checks;
  arrow::StringBuilder messages;
  for (const auto& [check, message] : report.problems) {
    ARROW_RETURN_NOT_OK(checks.Append(check));
    ARROW_RETURN_NOT_OK(messages.Append(message));
  }
  arrow::ArrayVector columns(2);
  ARROW_RETURN_NOT_OK(checks.Finish(&columns[0]));
  ARROW_RETURN_NOT_OK(messages.Finish(&columns[1]));
  return arrow::RecordBatch::Make(
      arrow::schema({arrow::field("check", arrow::utf8()), arrow::field("message", arrow::utf8())}),
      std::ssize(report.problems), std::move(columns));
}

class VerifyCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Argument> arguments = {
        {"TABLE", "", "The table's folder", &table_},
        {"--against", "INPUT...",
         "Replay these inputs, in the order in which they were written, and compare every row; "
         "delete:INPUT, insert:INPUT, overwrite:INPUT and where:CONDITION replay the other "
         "operations",
         &options_.against},
        {"--partial", "", "They are only some of the inputs: allow other keys and newer rows",
         &options_.partial},
        {"--rejects", "FILE", "Append bad documents to this file, and compare the others",
         &options_.write.documents.rejects},
    };
    AddInputArguments(options_.write.documents, arguments);
    return {"verify",
            "Check a table's timeline, files, keys and Variants, and compare it with its input",
            {"varlake verify lake/events",
             "varlake verify lake/events --against day1.jsonl.gz day2.jsonl.gz"},
            std::move(arguments)};
  }

  Status Run(const CommonOptions& common) override {
    const Stopwatch stopwatch;
    options_.write.resources = common.resources;
    ARROW_ASSIGN_OR_RAISE(const VerifyReport report, VerifyShowingProgress());
    TellWarnings(report.warnings);
    for (const auto& [check, message] : report.problems) {
      Tell(fmt::format("{}: {}", check, message));
    }
    // A closed pipe must not pass for success.
    Status output = common.output ? WriteProblems(*common.output, report) : Status::OK();
    if (!report.problems.empty()) return Status::Invalid(table_, " failed verification");
    Tell(fmt::format(
        "ok: {} instants, {} files, {} rows, {} Variants{} in {:.2f} s",
        WithCommas(report.instants), WithCommas(report.files), WithCommas(report.rows),
        WithCommas(report.variants),
        options_.against.empty() ? "" : ", " + WithCommas(report.documents) + " documents",
        stopwatch.seconds()));
    return output;
  }

 private:
  static Status WriteProblems(OutputFormat format, const VerifyReport& report) {
    ARROW_ASSIGN_OR_RAISE(const auto rows, AsRows(report));
    return WriteRows(format, *rows);
  }

  Result<VerifyReport> VerifyShowingProgress() const {
    ProgressLine line;
    VerifyOptions options = options_;
    options.write.on_progress = [&line](const Progress& progress) {
      line.Show("checking", progress.rows, progress.fraction);
    };
    return Verify(table_, options);
  }

  std::string table_;
  VerifyOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeVerifyCommand() { return std::make_unique<VerifyCommand>(); }

}  // namespace varlake::cli
