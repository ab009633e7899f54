#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include "arguments.h"
#include "console.h"
#include "inspect_commands.h"
#include "path_tree_output.h"
#include "varlake/inspect.h"

namespace varlake::cli {
namespace {

class PathsCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Argument> arguments = {
        {"SOURCE", "...", "A table, Parquet or Vortex files, or JSON; - is standard input",
         &sources_},
        {"--all-keys", "", "List the keys of maps one by one, not as *", &options_.all_keys},
        PinArgument(pin_),
        {"--unpin", "PATH", "Leave a pinned path to inference again. Repeatable", &unpin_},
        {"--variant", "COLUMN", "A Variant that its file does not mark as one. Repeatable",
         &options_.variant_columns},
    };
    AddDocumentArguments(options_.documents, arguments);
    return {"paths",
            "Show every path with its types, fullness and bytes, and whether it is shredded",
            {"varlake paths lake/events", "varlake paths day1.jsonl.gz",
             "varlake paths lake/events --pin error.code"},
            std::move(arguments)};
  }

  Status Run(const CommonOptions& common) override {
    if (!pin_.empty() || !unpin_.empty()) ARROW_RETURN_NOT_OK(ChangePins());
    options_.resources = common.resources;
    ARROW_ASSIGN_OR_RAISE(const auto paths, Paths(sources_, options_));
    const OutputFormat format = RowFormat(common.output);
    return format == OutputFormat::kTable ? PrintPathTree(*paths) : WriteRows(format, *paths);
  }

 private:
  Status ChangePins() const {
    if (sources_.size() != 1) return UsageError("--pin and --unpin need one table");
    ARROW_ASSIGN_OR_RAISE(const auto pins, Pin(sources_[0], pin_, unpin_));
    Tell(pins.empty() ? "nothing is pinned" : fmt::format("pinned: {}", fmt::join(pins, ", ")));
    return Status::OK();
  }

  std::vector<std::string> sources_;
  std::vector<std::string> pin_;
  std::vector<std::string> unpin_;
  PathsOptions options_;
};

}  // namespace

Argument PinArgument(std::vector<std::string>& pins) {
  return {"--pin", "PATH[::TYPE]",
          "Keep a path shredded however rare it is. The table remembers it. Repeatable", &pins};
}

std::unique_ptr<Command> MakePathsCommand() { return std::make_unique<PathsCommand>(); }

}  // namespace varlake::cli
