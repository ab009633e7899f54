#include "varlake/table/spread/split_plan.h"

#include <algorithm>

#include "varlake/table/changes/change_batches.h"
#include "varlake/table/changes/change_reading.h"
#include "varlake/table/read/scan_source.h"
#include "varlake/table/upkeep/rewriting.h"

namespace varlake {
namespace {

Result<SplitPlan> PlanSlices(const Snapshot& table, const std::string& where) {
  const std::vector<const hudi::Instant*> writes = table.timeline.CommittedWrites();
  SliceSplit source{.table = table.timeline.table().base_path,
                    .completed = writes.empty() ? "" : writes.back()->completed_at(),
                    .where = where};
  ARROW_ASSIGN_OR_RAISE(source.avro_schema, table.timeline.ReadAvroSchema());
  SplitPlan plan{.schema = table.schema};
  for (const hudi::FileSlice& slice : table.slices) {
    source.slice = slice;
    // A file that is lost may have no size, and must still be tried.
    plan.splits.push_back({source, std::max<int64_t>(BaseBytes(slice) + LogBytes(slice), 1)});
  }
  return plan;
}

}  // namespace

Result<SplitPlan> SplitPlan::OfScan(const std::vector<std::string>& sources,
                                    const ScanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const ScanSource source,
                        ScanSource::Open(sources, options, std::make_shared<ReadMeter>()));
  if (source.table != nullptr) return PlanSlices(*source.table, "");
  SplitPlan plan{.schema = source.schema};
  for (const auto& [range, values] : source.plain_files) {
    plan.splits.push_back({FileSplit{range.path, values}, range.length});
  }
  return plan;
}

Result<SplitPlan> SplitPlan::OfChanges(const std::string& table, const ChangesOptions& options) {
  if (!options.cursor.empty()) return UsageError("splits cannot save a cursor; give since");
  ARROW_ASSIGN_OR_RAISE(const ChangeRange range, ChangeRange::Find(table, options));
  if (options.latest_state) {
    ARROW_ASSIGN_OR_RAISE(const LatestState state, LatestState::Of(range));
    return PlanSlices(*state.touched, state.where);
  }
  ARROW_ASSIGN_OR_RAISE(const auto columns, range.timeline.ReadSchema());
  SplitPlan plan{.schema = ChangeSchema(*columns)};
  for (const hudi::Instant* commit : range.commits) {
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata metadata, range.timeline.ReadCommit(*commit));
    if (metadata.is_table_service()) continue;
    int64_t bytes = 1;
    for (const hudi::WriteStat& stat : metadata.stats) {
      bytes += std::clamp<int64_t>(stat.file_size, 0, int64_t{1} << 40);
    }
    plan.splits.push_back({CommitSplit{table, options.since, range.end, commit->time}, bytes});
  }
  return plan;
}

}  // namespace varlake
