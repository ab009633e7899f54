#include "varlake/inspect.h"
#include "varlake/table/inspect/table_pins.h"
#include "varlake/table/stored_options.h"
#include "varlake/table/time_travel.h"
#include "varlake/table/writer_turn.h"

namespace varlake {
namespace {

Result<TablePins> ChangePins(const hudi::Timeline& timeline, const std::vector<std::string>& pin,
                             const std::vector<std::string>& unpin) {
  const hudi::TableLocation& table = timeline.table();
  ARROW_ASSIGN_OR_RAISE(const auto options, LoadOptions(table));
  if (!options) {
    return UsageError(table.base_path, " was created by another engine, and is not shredded ",
                      "unless a write says how; name the path in --shredding");
  }
  ARROW_ASSIGN_OR_RAISE(const auto schema, timeline.ReadSchema());
  ARROW_ASSIGN_OR_RAISE(const Layouts forced, ForcedLayouts(options->documents.shredding, *schema));
  ARROW_ASSIGN_OR_RAISE(const auto lock, LockTable(table));
  ARROW_ASSIGN_OR_RAISE(TablePins pins, TablePins::Load(table));
  ARROW_RETURN_NOT_OK(pins.Remove(unpin, *schema));
  ARROW_RETURN_NOT_OK(
      pins.Add(pin, *schema, forced, static_cast<FileFormat>(timeline.config().base_format)));
  ARROW_RETURN_NOT_OK(pins.Save(table));
  return pins;
}

}  // namespace

Result<std::vector<std::string>> Pin(const std::string& table, const std::vector<std::string>& pin,
                                     const std::vector<std::string>& unpin) {
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline, OpenTimeline(table));
  ARROW_ASSIGN_OR_RAISE(const TablePins pins, pin.empty() && unpin.empty()
                                                  ? TablePins::Load(timeline.table())
                                                  : ChangePins(timeline, pin, unpin));
  std::vector<std::string> texts(pins.entries().size());
  std::ranges::transform(pins.entries(), texts.begin(), &TablePins::Entry::Text);
  return texts;
}

}  // namespace varlake
