#include "varlake/table/snapshot.h"

#include <arrow/type.h>

#include "varlake/hudi/meta_columns.h"
#include "varlake/table/slice_list.h"

namespace varlake {

Result<std::shared_ptr<const Snapshot>> Snapshot::Open(const hudi::TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(auto config, hudi::LoadTableConfig(table));
  if (!config) return nullptr;
  ARROW_ASSIGN_OR_RAISE(auto timeline, hudi::Timeline::Load(table, std::move(*config)));
  return Of(std::move(timeline));
}

Result<std::shared_ptr<const Snapshot>> Snapshot::Of(hudi::Timeline timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto schema, timeline.ReadSchema());
  auto slices = timeline.is_view() ? std::nullopt : LoadSliceList(timeline);
  if (!slices) {
    ARROW_ASSIGN_OR_RAISE(slices, hudi::ListFileSlices(timeline));
  }
  return std::make_shared<const Snapshot>(std::move(timeline), hudi::WithMetaColumns(*schema),
                                          std::move(*slices));
}

}  // namespace varlake
