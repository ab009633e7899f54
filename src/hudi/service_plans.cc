#include "varlake/hudi/service_plans.h"

#include <arrow/buffer.h>

#include <filesystem>
#include <span>

#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/timeline_schemas.h"

namespace varlake::hudi {
namespace {

/// From version 2 a compaction plan has bare file names.
constexpr int64_t kCompactionPlanVersion = 2;
constexpr int64_t kFirstVersion = 1;

constexpr const char* kClusteringStrategy =
    "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy";

Datum MapOf(const Properties& entries) { return Datum::Members(entries.begin(), entries.end()); }

/// What Java's strategies rank work by.
Datum Metrics(std::span<const FileSlice* const> slices) {
  constexpr double kMegabyte = 1 << 20;
  double logs = 0;
  double log_bytes = 0;
  double base_bytes = 0;
  for (const FileSlice* slice : slices) {
    if (slice->base_file) base_bytes += static_cast<double>(slice->base_file->size);
    logs += static_cast<double>(slice->log_files.size());
    for (const DataFile& log : slice->log_files) log_bytes += static_cast<double>(log.size);
  }
  return Datum::Members{{"TOTAL_LOG_FILES", logs},
                        {"TOTAL_LOG_FILES_SIZE", log_bytes},
                        {"TOTAL_IO_READ_MB", (base_bytes + log_bytes) / kMegabyte},
                        {"TOTAL_IO_WRITE_MB", base_bytes / kMegabyte},
                        {"TOTAL_IO_MB", (2 * base_bytes + log_bytes) / kMegabyte}};
}

Datum CompactionOperation(const FileSlice* slice) {
  Datum::Items logs;
  for (const DataFile& log : slice->log_files) logs.emplace_back(log.name);
  return Datum::Members{
      {"baseInstantTime", slice->base_instant_time},
      {"deltaFilePaths", std::move(logs)},
      {"dataFilePath", slice->base_file ? Datum(slice->base_file->name) : Datum()},
      {"fileId", slice->file_id},
      {"partitionPath", slice->partition},
      {"metrics", Metrics({&slice, 1})}};
}

Datum SliceInfo(const TableLocation& table, const FileSlice& slice) {
  const auto uri = [&](const DataFile& file) {
    return UriInPlan(table, slice.partition, file.name);
  };
  Datum::Items logs;
  for (const DataFile& log : slice.log_files) logs.emplace_back(uri(log));
  return Datum::Members{{"dataFilePath", slice.base_file ? uri(*slice.base_file) : std::string()},
                        {"deltaFilePaths", std::move(logs)},
                        {"fileId", slice.file_id},
                        {"partitionPath", slice.partition},
                        {"bootstrapFilePath", std::string()},
                        {"version", kFirstVersion}};
}

Datum ClusteringGroup(const TableLocation& table, const std::vector<const FileSlice*>& slices) {
  Datum::Items infos;
  for (const FileSlice* slice : slices) infos.push_back(SliceInfo(table, *slice));
  return Datum::Members{{"slices", std::move(infos)},
                        {"metrics", Metrics(slices)},
                        {"numOutputFileGroups", int64_t{1}},
                        {"version", kFirstVersion}};
}

}  // namespace

Result<std::string> SerializeCompactionPlan(const std::vector<const FileSlice*>& slices,
                                            const Properties& extra) {
  Datum::Items operations;
  for (const FileSlice* slice : slices) operations.push_back(CompactionOperation(slice));
  return WriteAvroContainer(CompactionPlanSchema(),
                            Datum::Members{{"operations", std::move(operations)},
                                           {"extraMetadata", MapOf(extra)},
                                           {"version", kCompactionPlanVersion},
                                           {"preserveHoodieMetadata", false}});
}

Result<std::string> SerializeClusteringPlan(
    const TableLocation& table, const std::vector<std::vector<const FileSlice*>>& groups,
    std::string_view sort_by, const Properties& extra) {
  Datum::Items input_groups;
  for (const auto& group : groups) input_groups.push_back(ClusteringGroup(table, group));
  // Not under Java's key for sort columns, as Java could not evaluate a Variant path.
  const Datum strategy =
      Datum::Members{{"strategyClassName", std::string(kClusteringStrategy)},
                     {"strategyParams", MapOf({{"varlake.sort.by", std::string(sort_by)}})},
                     {"version", kFirstVersion}};
  const Datum plan = Datum::Members{{"inputGroups", std::move(input_groups)},
                                    {"strategy", strategy},
                                    {"extraMetadata", MapOf({})},
                                    {"version", kFirstVersion},
                                    {"preserveHoodieMetadata", true}};
  return WriteAvroContainer(RequestedReplaceMetadataSchema(),
                            Datum::Members{{"operationType", std::string("CLUSTER")},
                                           {"clusteringPlan", plan},
                                           {"extraMetadata", MapOf(extra)},
                                           {"version", kFirstVersion}});
}

Result<std::set<std::pair<std::string, std::string>>> GroupsInPendingCompactions(
    const Timeline& timeline) {
  std::set<std::pair<std::string, std::string>> groups;
  for (const Instant& instant : timeline.instants()) {
    if (instant.action != Action::kCompaction && instant.action != Action::kLogCompaction) continue;
    const std::string path = timeline.PathOf(instant.In(State::kRequested));
    ARROW_ASSIGN_OR_RAISE(const auto content, timeline.table().storage->ReadAll(path));
    ARROW_ASSIGN_OR_RAISE(const Datum plan,
                          WithContext(ReadAvroContainer(std::string_view(*content)), path));
    for (const Datum& operation : plan["operations"].items()) {
      groups.emplace(operation["partitionPath"].text(), operation["fileId"].text());
    }
  }
  return groups;
}

std::string UriInPlan(const TableLocation& table, std::string_view partition,
                      std::string_view name) {
  std::string path = table.Path(JoinPath(partition, name));
  if (table.base_path.find("://") != std::string::npos) return path;
  std::error_code ignored;
  return "file:" + std::filesystem::absolute(path, ignored).lexically_normal().string();
}

}  // namespace varlake::hudi
