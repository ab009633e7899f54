#include "varlake/hudi/timeline_schemas.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>
#include <vector>

namespace varlake::hudi {
namespace {

using Fields = std::vector<std::string>;

constexpr std::string_view kBoolean = R"("boolean")";
constexpr std::string_view kInt = R"("int")";
constexpr std::string_view kLong = R"("long")";
constexpr std::string_view kDouble = R"("double")";
// Without this property Java decodes text as Avro's Utf8, which its model classes cannot hold.
constexpr std::string_view kString = R"({"type":"string","avro.java.string":"String"})";

std::string ArrayOf(std::string_view items) {
  return fmt::format(R"({{"type":"array","items":{}}})", items);
}

std::string MapOf(std::string_view values) {
  return fmt::format(R"({{"type":"map","values":{},"avro.java.string":"String"}})", values);
}

std::string Record(std::string_view name, const Fields& fields) {
  return fmt::format(
      R"({{"type":"record","name":"{}","namespace":"org.apache.hudi.avro.model","fields":[{}]}})",
      name, fmt::join(fields, ","));
}

std::string Optional(std::string_view name, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":["null",{}],"default":null}})", name, type);
}

std::string Required(std::string_view name, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":{}}})", name, type);
}

std::string EmptyByDefault(std::string_view name) {
  return fmt::format(R"({{"name":"{}","type":{},"default":""}})", name, kString);
}

std::string OneByDefault(std::string_view name) {
  return fmt::format(R"({{"name":"{}","type":["int","null"],"default":1}})", name);
}

std::string ExtraMetadata() { return Optional("extraMetadata", MapOf(kString)); }

std::string WriteStatSchema() {
  const Fields runtime_stats = {
      Optional("totalScanTime", kLong),
      Optional("totalCreateTime", kLong),
      Optional("totalUpsertTime", kLong),
  };
  const Fields fields = {
      Optional("fileId", kString),
      Optional("path", kString),
      Optional("prevCommit", kString),
      Optional("numWrites", kLong),
      Optional("numDeletes", kLong),
      Optional("numUpdateWrites", kLong),
      Optional("totalWriteBytes", kLong),
      Optional("totalWriteErrors", kLong),
      Optional("partitionPath", kString),
      Optional("totalLogRecords", kLong),
      Optional("totalLogFiles", kLong),
      Optional("totalUpdatedRecordsCompacted", kLong),
      Optional("numInserts", kLong),
      Optional("totalLogBlocks", kLong),
      Optional("totalCorruptLogBlock", kLong),
      Optional("totalRollbackBlocks", kLong),
      Optional("fileSizeInBytes", kLong),
      Optional("logVersion", kInt),
      Optional("logOffset", kLong),
      Optional("baseFile", kString),
      Optional("logFiles", ArrayOf(kString)),
      Optional("cdcStats", MapOf(kLong)),
      Optional("prevBaseFile", kString),
      Optional("minEventTime", kLong),
      Optional("maxEventTime", kLong),
      Optional("runtimeStats", Record("HoodieRuntimeStats", runtime_stats)),
      Optional("totalLogFilesCompacted", kLong),
      Optional("totalLogReadTimeMs", kLong),
      Optional("totalLogSizeCompacted", kLong),
      Optional("tempPath", kString),
      Optional("numUpdates", kLong),
  };
  return Record("HoodieWriteStat", fields);
}

Fields CommitFields() {
  return {
      Optional("partitionToWriteStats", MapOf(ArrayOf(WriteStatSchema()))),
      Optional("compacted", kBoolean),
      ExtraMetadata(),
      OneByDefault("version"),
      Optional("operationType", kString),
  };
}

std::string ClusteringPlanSchema() {
  const Fields slice = {
      Optional("dataFilePath", kString),
      Optional("deltaFilePaths", ArrayOf(kString)),
      Optional("fileId", kString),
      Optional("partitionPath", kString),
      Optional("bootstrapFilePath", kString),
      OneByDefault("version"),
  };
  const Fields group = {
      Optional("slices", ArrayOf(Record("HoodieSliceInfo", slice))),
      Optional("metrics", MapOf(kDouble)),
      OneByDefault("numOutputFileGroups"),
      ExtraMetadata(),
      OneByDefault("version"),
  };
  const Fields strategy = {
      Optional("strategyClassName", kString),
      Optional("strategyParams", MapOf(kString)),
      OneByDefault("version"),
  };
  const Fields fields = {
      Optional("inputGroups", ArrayOf(Record("HoodieClusteringGroup", group))),
      Optional("strategy", Record("HoodieClusteringStrategy", strategy)),
      ExtraMetadata(),
      OneByDefault("version"),
      Optional("preserveHoodieMetadata", kBoolean),
      Optional("missingSchedulePartitions", ArrayOf(kString)),
  };
  return Record("HoodieClusteringPlan", fields);
}

}  // namespace

std::string CommitMetadataSchema() { return Record("HoodieCommitMetadata", CommitFields()); }

std::string ReplaceCommitMetadataSchema() {
  Fields fields = CommitFields();
  fields.push_back(Optional("partitionToReplaceFileIds", MapOf(ArrayOf(kString))));
  return Record("HoodieReplaceCommitMetadata", fields);
}

std::string RequestedReplaceMetadataSchema() {
  const Fields fields = {
      Optional("operationType", kString),
      Optional("clusteringPlan", ClusteringPlanSchema()),
      ExtraMetadata(),
      OneByDefault("version"),
  };
  return Record("HoodieRequestedReplaceMetadata", fields);
}

std::string CompactionPlanSchema() {
  const Fields operation = {
      Optional("baseInstantTime", kString),   Optional("deltaFilePaths", ArrayOf(kString)),
      Optional("dataFilePath", kString),      Optional("fileId", kString),
      Optional("partitionPath", kString),     Optional("metrics", MapOf(kDouble)),
      Optional("bootstrapFilePath", kString),
  };
  const Fields strategy = {
      Optional("compactorClassName", kString),
      Optional("strategyParams", MapOf(kString)),
      OneByDefault("version"),
  };
  const Fields fields = {
      Optional("operations", ArrayOf(Record("HoodieCompactionOperation", operation))),
      ExtraMetadata(),
      OneByDefault("version"),
      Optional("strategy", Record("HoodieCompactionStrategy", strategy)),
      R"({"name":"preserveHoodieMetadata","type":["boolean","null"],"default":false})",
      Optional("missingSchedulePartitions", ArrayOf(kString)),
  };
  return Record("HoodieCompactionPlan", fields);
}

std::string CleanerPlanSchema() {
  const Fields instant = {
      Required("timestamp", kString),
      Required("action", kString),
      Required("state", kString),
  };
  const Fields file = {Optional("filePath", kString), Optional("isBootstrapBaseFile", kBoolean)};
  const Fields fields = {
      Optional("earliestInstantToRetain", Record("HoodieActionInstant", instant)),
      EmptyByDefault("lastCompletedCommitTimestamp"),
      Required("policy", kString),
      Optional("filesToBeDeletedPerPartition", MapOf(ArrayOf(kString))),
      OneByDefault("version"),
      Optional("filePathsToBeDeletedPerPartition",
               MapOf(ArrayOf(Record("HoodieCleanFileInfo", file)))),
      Optional("partitionsToBeDeleted", ArrayOf(kString)),
      ExtraMetadata(),
  };
  return Record("HoodieCleanerPlan", fields);
}

std::string CleanMetadataSchema() {
  const Fields partition = {
      Required("partitionPath", kString),
      Required("policy", kString),
      Required("deletePathPatterns", ArrayOf(kString)),
      Required("successDeleteFiles", ArrayOf(kString)),
      Required("failedDeleteFiles", ArrayOf(kString)),
      Optional("isPartitionDeleted", kBoolean),
  };
  const Fields fields = {
      Required("startCleanTime", kString),
      Required("timeTakenInMillis", kLong),
      Required("totalFilesDeleted", kInt),
      Required("earliestCommitToRetain", kString),
      EmptyByDefault("lastCompletedCommitTimestamp"),
      Required("partitionMetadata", MapOf(Record("HoodieCleanPartitionMetadata", partition))),
      OneByDefault("version"),
      Optional("bootstrapPartitionMetadata", MapOf(R"("HoodieCleanPartitionMetadata")")),
      ExtraMetadata(),
  };
  return Record("HoodieCleanMetadata", fields);
}

}  // namespace varlake::hudi
