#include "varlake/table/upkeep/cluster.h"

#include <algorithm>
#include <cmath>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/service_plans.h"
#include "varlake/table/files/stored_rows.h"
#include "varlake/table/upkeep/external_sort.h"
#include "varlake/table/upkeep/rewriting.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

/// About what a row group of shredded documents adds to its file's footer.
constexpr double kFooterBytesPerRowGroup = 10'000;
/// Of a file's bytes, as is usual.
constexpr double kDictionaryShare = 0.12;
/// As staged. Below the least, dictionaries and compression stop paying.
constexpr int64_t kLeastRowGroupBytes = int64_t{1} << 20;
constexpr int64_t kMostRowGroupBytes = int64_t{16} << 20;

/// A write that is under way would add to file groups that are no more.
Status CheckNoPendingWrite(const hudi::Timeline& timeline) {
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.is_completed() || instant.action > hudi::Action::kReplaceCommit) continue;
    return Status::Invalid(timeline.table().base_path, ": another engine's write (instant ",
                           instant.time, ") is pending, and clustering would lose its updates; ",
                           "let that engine finish it or roll it back");
  }
  return Status::OK();
}

std::vector<Slices> ByPartition(const Slices& slices) {
  std::vector<Slices> groups;
  for (const hudi::FileSlice* slice : slices) {
    if (groups.empty() || groups.back()[0]->partition != slice->partition) groups.emplace_back();
    groups.back().push_back(slice);
  }
  return groups;
}

Status AddRows(const std::shared_ptr<const Snapshot>& table, const Slices& slices,
               const Resources& resources, ExternalSort& sort) {
  for (const Slices& wave : InWaves(slices, resources)) {
    ARROW_ASSIGN_OR_RAISE(auto stored, ReadStoredRows(table, wave, table->schema, resources, {},
                                                      MetadataForm::kPlain));
    std::vector<RowChunk> chunks;
    for (StoredRows& rows : stored) std::ranges::move(rows.chunks, std::back_inserter(chunks));
    ARROW_RETURN_NOT_OK(sort.Add(chunks));
  }
  return Status::OK();
}

/// What sorting does to the size on disk is not known before, so it is taken to stay.
int64_t BytesOnDisk(const Slices& slices) {
  int64_t bytes = 0;
  for (const hudi::FileSlice* slice : slices) {
    bytes += std::max(BaseBytes(*slice), LogBytes(*slice));
  }
  return bytes;
}

/// Besides its own pages, a narrow range reads every footer and the dictionaries of up to two row
/// groups. Their sum is least when they are as large as each other.
int64_t CountRowGroups(int64_t bytes_on_disk) {
  const double dictionaries = 2 * kDictionaryShare * static_cast<double>(bytes_on_disk);
  return 1 + std::llround(std::sqrt(dictionaries / kFooterBytesPerRowGroup));
}

Result<Distribution> ToSortedFiles(ExternalSort& sort, int64_t bytes_on_disk, int64_t file_bytes,
                                   const Resources& resources) {
  ARROW_ASSIGN_OR_RAISE(const int64_t bytes, sort.EndRuns());
  // A thread holds its row group about four times over while it gathers and sorts it.
  const int64_t row_group_bytes = std::min(
      std::clamp(bytes / CountRowGroups(bytes_on_disk), kLeastRowGroupBytes, kMostRowGroupBytes),
      1 + resources.memory_limit / 8 / ThreadCount(resources.threads));
  Distribution job{.reads = {.narrow_ranges = true}};
  ARROW_ASSIGN_OR_RAISE(job.chunks, sort.Merge(row_group_bytes));
  int64_t planned_bytes = 0;
  for (const RowChunk& chunk : job.chunks) {
    job.destination_of_row.insert(job.destination_of_row.end(), chunk.rows, 0);
    planned_bytes += chunk.bytes;
  }
  const int64_t files = 1 + bytes_on_disk / file_bytes;
  job.destinations = {{.file_bytes = files > 1 ? planned_bytes / files + 1 : 0,
                       .row_group_bytes = row_group_bytes}};
  return job;
}

}  // namespace

Result<RewriteSummary> ClusterSlices(const std::shared_ptr<const Snapshot>& table,
                                     const std::string& by, int64_t file_bytes,
                                     const Layouts& forced, const RewriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const SortKey key, SortKey::Parse(by, *CarriedColumns(*table->schema)));
  ARROW_RETURN_NOT_OK(CheckNoPendingWrite(table->timeline));
  Rewrite rewrite(table, forced, options);
  ARROW_ASSIGN_OR_RAISE(const Slices slices, rewrite.UnclaimedSlices());
  if (slices.empty()) return rewrite.summary();

  const std::vector<Slices> partitions = ByPartition(slices);
  hudi::CommitMetadata metadata;
  for (const hudi::FileSlice* slice : slices) {
    metadata.replaced_file_ids[slice->partition].push_back(slice->file_id);
  }
  const auto plan = [&](const hudi::Properties& extra) {
    return hudi::SerializeClusteringPlan(table->timeline.table(), partitions, by, extra);
  };
  const auto write = [&] {
    for (const Slices& partition : partitions) {
      ExternalSort sort(key, options.resources);
      ARROW_RETURN_NOT_OK(AddRows(table, partition, options.resources, sort));
      ARROW_ASSIGN_OR_RAISE(Distribution rows, ToSortedFiles(sort, BytesOnDisk(partition),
                                                             file_bytes, options.resources));
      ARROW_RETURN_NOT_OK(rewrite.WriteFiles(std::move(rows), partition, [&](size_t /*unused*/) {
        return hudi::WriteStat{.partition = partition[0]->partition, .file_id = hudi::NewFileId()};
      }));
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(rewrite.Commit(
      slices, {.action = hudi::Action::kClustering, .operation = "CLUSTER", .plan = plan},
      std::move(metadata), write));
  return rewrite.summary();
}

}  // namespace varlake
