#include "varlake/hudi/commit_metadata.h"

#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/timeline_schemas.h"

namespace varlake::hudi {
namespace {

// Hudi's word, not a null value, for "no previous commit".
constexpr std::string_view kNoCommit = "null";
constexpr const char* kSchemaKey = "schema";

std::vector<std::string> ToTexts(const Datum& array) {
  std::vector<std::string> texts;
  for (const Datum& item : array.items()) texts.push_back(item.text());
  return texts;
}

Datum FromTexts(const std::vector<std::string>& texts) {
  return Datum::Items(texts.begin(), texts.end());
}

template <typename Map>
Datum FromMap(const Map& map) {
  return Datum::Members(map.begin(), map.end());
}

WriteStat ToStat(const std::string& partition, const Datum& datum) {
  WriteStat stat{.partition = partition,
                 .file_id = datum["fileId"].text(),
                 .path = datum["path"].text(),
                 .previous_commit = datum["prevCommit"].text(),
                 .previous_base_file = datum["prevBaseFile"].text(),
                 .file_size = datum["fileSizeInBytes"].integer(),
                 .num_writes = datum["numWrites"].integer(),
                 .num_inserts = datum["numInserts"].integer(),
                 .num_updates = datum["numUpdateWrites"].integer(),
                 .num_deletes = datum["numDeletes"].integer()};
  if (stat.previous_commit == kNoCommit) stat.previous_commit.clear();
  if (datum["logVersion"].integer() > 0) {
    stat.log = {.version = static_cast<int>(datum["logVersion"].integer()),
                .offset = datum["logOffset"].integer(),
                .base_file = datum["baseFile"].text(),
                .log_files = ToTexts(datum["logFiles"])};
  }
  for (const auto& [path, size] : datum["cdcStats"].members())
    stat.cdc_files[path] = size.integer();
  return stat;
}

Datum FromStat(const WriteStat& stat) {
  Datum::Members fields = {
      {"fileId", stat.file_id},
      {"path", stat.path},
      {"partitionPath", stat.partition},
      {"prevCommit", stat.previous_commit.empty() ? std::string(kNoCommit) : stat.previous_commit},
      {"numWrites", stat.num_writes},
      {"numInserts", stat.num_inserts},
      {"numUpdateWrites", stat.num_updates},
      {"numDeletes", stat.num_deletes},
      {"totalWriteBytes", stat.file_size},
      {"fileSizeInBytes", stat.file_size},
  };
  // Java holds these in primitives, and always writes them.
  for (const char* counter :
       {"totalWriteErrors", "totalLogRecords", "totalUpdatedRecordsCompacted", "totalLogBlocks",
        "totalCorruptLogBlock", "totalRollbackBlocks", "totalLogFilesCompacted",
        "totalLogReadTimeMs", "totalLogSizeCompacted", "numUpdates"}) {
    fields.emplace_back(counter, int64_t{0});
  }
  if (!stat.previous_base_file.empty())
    fields.emplace_back("prevBaseFile", stat.previous_base_file);
  if (!stat.cdc_files.empty()) fields.emplace_back("cdcStats", FromMap(stat.cdc_files));
  if (stat.log) {
    std::vector<std::string> log_files = stat.log->log_files;
    if (log_files.empty()) log_files.push_back(stat.path.substr(stat.path.rfind('/') + 1));
    fields.emplace_back("logVersion", int64_t{stat.log->version});
    fields.emplace_back("logOffset", stat.log->offset);
    fields.emplace_back("baseFile", stat.log->base_file);
    fields.emplace_back("logFiles", FromTexts(log_files));
  }
  return fields;
}

}  // namespace

Result<CommitMetadata> ParseCommitMetadata(std::string_view bytes) {
  if (bytes.empty()) return CommitMetadata{};
  ARROW_ASSIGN_OR_RAISE(const Datum root,
                        IsAvroContainer(bytes) ? ReadAvroContainer(bytes) : ParseJson(bytes));
  if (!root.Is<Datum::Members>()) return Status::Invalid("commit metadata is not a record");

  CommitMetadata metadata{.operation = root["operationType"].text(),
                          .compacted = root["compacted"].boolean()};
  for (const auto& [partition, stats] : root["partitionToWriteStats"].members()) {
    for (const Datum& stat : stats.items()) metadata.stats.push_back(ToStat(partition, stat));
  }
  for (const auto& [key, value] : root["extraMetadata"].members()) {
    (key == kSchemaKey ? metadata.schema : metadata.extra[key]) = value.text();
  }
  // A write without rows records Avro's null type.
  if (metadata.schema == R"("null")") metadata.schema.clear();
  for (const auto& [partition, ids] : root["partitionToReplaceFileIds"].members()) {
    metadata.replaced_file_ids[partition] = ToTexts(ids);
  }
  return metadata;
}

Result<std::string> SerializeCommitMetadata(const CommitMetadata& metadata, Action action) {
  const bool replaces = CompletedAction(action) == Action::kReplaceCommit;
  if (!replaces && !metadata.replaced_file_ids.empty()) {
    return Status::Invalid("a ", ToString(action), " cannot replace file groups");
  }
  std::map<std::string, Datum::Items> stats;
  for (const WriteStat& stat : metadata.stats) stats[stat.partition].push_back(FromStat(stat));
  Properties extra = metadata.extra;
  if (!metadata.schema.empty()) extra[kSchemaKey] = metadata.schema;
  Datum::Members replaced;
  for (const auto& [partition, ids] : metadata.replaced_file_ids) {
    replaced.emplace_back(partition, FromTexts(ids));
  }
  const Datum record = Datum::Members{
      {"partitionToWriteStats", FromMap(stats)},
      {"compacted", metadata.compacted},
      {"extraMetadata", FromMap(extra)},
      {"operationType", metadata.operation.empty() ? "UNKNOWN" : metadata.operation},
      {"partitionToReplaceFileIds", std::move(replaced)},
  };
  return WriteAvroContainer(replaces ? ReplaceCommitMetadataSchema() : CommitMetadataSchema(),
                            record);
}

Result<std::string> SerializeReplaceRequest(const Properties& extra) {
  return WriteAvroContainer(RequestedReplaceMetadataSchema(),
                            Datum::Members{{"extraMetadata", FromMap(extra)}});
}

}  // namespace varlake::hudi
