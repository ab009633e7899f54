#include "command.h"
#include "console.h"
#include "varlake/changes.h"

namespace varlake::cli {
namespace {

class ChangesCommand final : public Command {
 public:
  Usage usage() override {
    return {"changes",
            "Stream a table's inserts, updates and deletes, with before and after images",
            {"varlake changes lake/events --cursor job.pos",
             "varlake changes lake/events --since '2026-03-01 12:00' --latest-state"},
            {
                {"TABLE", "", "The table's folder", &table_},
                {"--since", "TIME|earliest",
                 "Start after this instant or timestamp (default: earliest)", &options_.since},
                {"--until", "TIME", "End with this instant or timestamp", &options_.until},
                {"--cursor", "FILE", "Resume from this file if it exists, and update it at the end",
                 &options_.cursor},
                {"--latest-state", "", "Output the current rows that the range wrote instead",
                 &options_.latest_state},
            }};
  }

  Status Run(const CommonOptions& common) override {
    options_.resources = common.resources;
    ARROW_ASSIGN_OR_RAISE(const auto reader, Changes(table_, options_));
    ARROW_ASSIGN_OR_RAISE(const auto output,
                          RowOutput::Open(RowFormat(common.output), reader->schema()));
    for (const auto& batch : *reader) {
      ARROW_RETURN_NOT_OK(batch);
      ARROW_RETURN_NOT_OK(output->Write(**batch));
    }
    ARROW_RETURN_NOT_OK(output->Finish());
    if (options_.cursor.empty()) return Status::OK();
    ARROW_RETURN_NOT_OK(SettleOutput());
    return reader->SaveCursor();
  }

 private:
  std::string table_;
  ChangesOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeChangesCommand() { return std::make_unique<ChangesCommand>(); }

}  // namespace varlake::cli
