#include "command.h"
#include "varlake/changes.h"

namespace varlake::cli {
namespace {

class HistoryCommand final : public Command {
 public:
  Usage usage() override {
    return {"history",
            "List a table's commits and upkeep, oldest first",
            {"varlake history lake/events"},
            {{"TABLE", "", "The table's folder", &table_}}};
  }

  Status Run(const CommonOptions& common) override {
    ARROW_ASSIGN_OR_RAISE(const auto instants, History(table_));
    return WriteRows(RowFormat(common.output), *instants);
  }

 private:
  std::string table_;
};

}  // namespace

std::unique_ptr<Command> MakeHistoryCommand() { return std::make_unique<HistoryCommand>(); }

}  // namespace varlake::cli
