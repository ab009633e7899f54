#include "varlake/table/read/position_merge.h"

#include <utility>

namespace varlake {

std::unique_ptr<PositionMerge> PositionMerge::Open(const Snapshot& table,
                                                   const hudi::FileSlice& slice,
                                                   std::span<const RowGroupPtr> row_groups) {
  std::optional<SupersededRows> superseded = SupersededRows::Load(table.timeline.table(), slice);
  if (!superseded) return nullptr;
  return std::make_unique<PositionMerge>(*std::move(superseded), row_groups);
}

PositionMerge::PositionMerge(SupersededRows superseded, std::span<const RowGroupPtr> row_groups)
    : superseded_(std::move(superseded)),
      starts_(StartsOf(row_groups)),
      live_rows_(row_groups.size()) {}

Result<const std::vector<int32_t>*> PositionMerge::LiveRows(size_t row_group) {
  const int64_t first = starts_[row_group];
  ARROW_ASSIGN_OR_RAISE(const auto* live, live_rows_[row_group].Get([&] {
    return Result<std::optional<std::vector<int32_t>>>(
        superseded_.LiveRows(first, starts_[row_group + 1] - first));
  }));
  return *live ? &**live : nullptr;
}

std::vector<int64_t> StartsOf(std::span<const RowGroupPtr> row_groups) {
  std::vector<int64_t> starts = {0};
  for (const RowGroupPtr& rows : row_groups) starts.push_back(starts.back() + rows->num_rows());
  return starts;
}

}  // namespace varlake
