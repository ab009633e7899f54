#include <arrow/scalar.h>
#include <fmt/format.h>

#include "arguments.h"
#include "command.h"
#include "console.h"

namespace varlake::cli {
namespace {

class DeleteCommand final : public Command {
 public:
  Usage usage() override {
    return {"delete",
            "Delete the rows of a table that match a condition",
            {"varlake delete lake/events --where \"data:user.id::bigint = 7\""},
            {{"TABLE", "", "The table's folder", &table_},
             {"--where", "EXPR", "The rows to delete. Required; 'true' means all", &where_},
             RemoveMetadataTableArgument(options_)}};
  }

  Status Run(const CommonOptions& common) override {
    const Stopwatch stopwatch;
    options_.resources = common.resources;
    ARROW_ASSIGN_OR_RAISE(const WriteSummary summary, Delete(table_, where_, options_));
    TellWarnings(summary.warnings);
    Tell(fmt::format("{} deleted in {:.2f} s", WithCommas(summary.deleted), stopwatch.seconds()));
    if (!common.output) return Status::OK();
    return WriteRecord(*common.output, {{"deleted", arrow::MakeScalar(summary.deleted)},
                                        {"instant", arrow::MakeScalar(summary.instant)}});
  }

 private:
  std::string table_;
  std::string where_;
  WriteOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeDeleteCommand() { return std::make_unique<DeleteCommand>(); }

}  // namespace varlake::cli
