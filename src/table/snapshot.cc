#include "varlake/table/snapshot.h"

#include <arrow/type.h>

#include "varlake/hudi/meta_columns.h"

namespace varlake {

Result<std::shared_ptr<const Snapshot>> Snapshot::Open(const hudi::TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(auto config, hudi::LoadTableConfig(table));
  if (!config) return nullptr;
  ARROW_ASSIGN_OR_RAISE(auto timeline, hudi::Timeline::Load(table, std::move(*config)));
  ARROW_ASSIGN_OR_RAISE(const auto schema, timeline.ReadSchema());
  ARROW_ASSIGN_OR_RAISE(auto slices, hudi::ListFileSlices(timeline));
  return std::make_shared<const Snapshot>(std::move(timeline), hudi::WithMetaColumns(*schema),
                                          std::move(slices));
}

}  // namespace varlake
