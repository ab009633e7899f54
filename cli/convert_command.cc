#include <arrow/scalar.h>
#include <fmt/format.h>

#include "arguments.h"
#include "command.h"
#include "console.h"
#include "varlake/convert.h"

namespace varlake::cli {
namespace {

class ConvertCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Argument> arguments = {
        {"IN", "", "A JSON Lines, Parquet or Vortex file", &input_},
        {"OUT", "", "The file to write: .parquet, .vortex, .jsonl, .ndjson or .json", &output_},
    };
    AddDocumentArguments(options_.documents, arguments);
    return {"convert",
            "Convert between JSON Lines, Parquet and Vortex, with shredded Variants",
            {"varlake convert events.jsonl.gz events.parquet",
             "varlake convert events.parquet events.vortex",
             "varlake convert events.parquet events.jsonl"},
            std::move(arguments)};
  }

  Status Run(const CommonOptions& common) override {
    const Stopwatch stopwatch;
    options_.resources = common.resources;
    ARROW_ASSIGN_OR_RAISE(const ConvertSummary summary, Convert(input_, output_, options_));
    TellWarnings(summary.warnings);
    Tell(fmt::format("{} rows in {:.2f} s", WithCommas(summary.rows), stopwatch.seconds()));
    if (!common.output) return Status::OK();
    return WriteRecord(*common.output, {{"rows", arrow::MakeScalar(summary.rows)}});
  }

 private:
  std::string input_;
  std::string output_;
  ConvertOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeConvertCommand() { return std::make_unique<ConvertCommand>(); }

}  // namespace varlake::cli
