#include "varlake/hudi/clean.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/cdc.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/hadoop_checksum.h"
#include "varlake/hudi/links.h"
#include "varlake/hudi/partition.h"
#include "varlake/hudi/service_plans.h"
#include "varlake/hudi/timeline_schemas.h"

namespace varlake::hudi {
namespace {

/// Of the plan, with whole paths, and of the metadata, with bare names.
constexpr int64_t kRecordVersion = 2;

/// Null if the file is empty, or gone to the archive since the timeline was listed.
Result<Datum> ReadRecord(const Timeline& timeline, const Instant& instant) {
  const std::string path = timeline.PathOf(instant);
  Storage& storage = *timeline.table().storage;
  const auto content = storage.ReadAll(path);
  if (!content.ok()) {
    ARROW_ASSIGN_OR_RAISE(const auto file, storage.Stat(path));
    if (file) return content.status();
  }
  if (!content.ok() || (*content)->size() == 0) return Datum();
  return WithContext(ReadAvroContainer(std::string_view(**content)), path);
}

Result<std::string> RetainedBy(const Timeline& timeline, const Instant& clean) {
  Datum record;
  if (clean.is_completed()) {
    ARROW_ASSIGN_OR_RAISE(record, ReadRecord(timeline, clean));
  }
  if (record.is_null()) {
    ARROW_ASSIGN_OR_RAISE(record, ReadRecord(timeline, clean.In(State::kRequested)));
  }
  const std::string& time = std::max(record["earliestCommitToRetain"].text(),
                                     record["earliestInstantToRetain"]["timestamp"].text());
  if (!time.empty()) return time;
  // A clean that counts file versions promises nothing about what came before it.
  const bool removes = record["totalFilesDeleted"].integer() != 0 ||
                       !record["filePathsToBeDeletedPerPartition"].members().empty();
  return removes ? clean.time : "";
}

std::string LastCommitTime(const Timeline& timeline, std::string_view before) {
  std::string time;
  for (const Instant& instant : timeline.instants()) {
    if (instant.is_write() && instant.is_completed() && instant.time < before) time = instant.time;
  }
  return time;
}

Result<std::string> SerializePlan(const Timeline& timeline, const Instant& clean,
                                  const CleanPlan& plan) {
  Datum::Members partitions;
  for (const auto& [partition, names] : plan.files) {
    Datum::Items files;
    for (const std::string& name : names) {
      files.emplace_back(Datum::Members{{"filePath", UriInPlan(timeline.table(), partition, name)},
                                        {"isBootstrapBaseFile", false}});
    }
    partitions.emplace_back(partition, std::move(files));
  }
  const Datum earliest =
      Datum::Members{{"timestamp", plan.earliest_retained.time},
                     {"action", std::string(ToString(plan.earliest_retained.action))},
                     {"state", std::string("COMPLETED")}};
  return WriteAvroContainer(
      CleanerPlanSchema(),
      Datum::Members{{"earliestInstantToRetain", earliest},
                     {"lastCompletedCommitTimestamp", LastCommitTime(timeline, clean.time)},
                     {"policy", plan.policy},
                     {"filesToBeDeletedPerPartition", Datum::Members{}},
                     {"version", kRecordVersion},
                     {"filePathsToBeDeletedPerPartition", std::move(partitions)},
                     {"partitionsToBeDeleted", Datum::Items{}}});
}

Result<std::string> SerializeOutcome(const Timeline& timeline, const Instant& clean,
                                     const CleanPlan& plan, std::chrono::milliseconds taken) {
  Datum::Members partitions;
  int64_t total = 0;
  for (const auto& [partition, names] : plan.files) {
    const Datum files = Datum::Items(names.begin(), names.end());
    partitions.emplace_back(partition, Datum::Members{{"partitionPath", partition},
                                                      {"policy", plan.policy},
                                                      {"deletePathPatterns", files},
                                                      {"successDeleteFiles", files},
                                                      {"failedDeleteFiles", Datum::Items{}},
                                                      {"isPartitionDeleted", false}});
    total += std::ssize(names);
  }
  return WriteAvroContainer(
      CleanMetadataSchema(),
      Datum::Members{{"startCleanTime", clean.time},
                     {"timeTakenInMillis", int64_t{taken.count()}},
                     {"totalFilesDeleted", total},
                     {"earliestCommitToRetain", plan.earliest_retained.time},
                     {"lastCompletedCommitTimestamp", LastCommitTime(timeline, clean.time)},
                     {"partitionMetadata", std::move(partitions)},
                     {"version", kRecordVersion},
                     {"bootstrapPartitionMetadata", Datum::Members{}}});
}

}  // namespace

Result<std::string> EarliestRetainedTime(const Timeline& timeline) {
  std::string earliest;
  // Not just the last: with its retention raised, Java records a time that is no longer whole.
  for (const Instant& instant : timeline.instants()) {
    if (instant.action != Action::kClean) continue;
    ARROW_ASSIGN_OR_RAISE(const std::string time, RetainedBy(timeline, instant));
    earliest = std::max(earliest, time);
  }
  return earliest;
}

std::optional<std::string> TimeOfDataFile(std::string_view name) {
  if (const auto base = BaseFileName::Parse(name)) return base->instant_time;
  if (name.ends_with(kCdcSuffix)) name.remove_suffix(kCdcSuffix.size());
  if (const auto log = LogFileName::Parse(name)) return log->instant_time;
  return std::nullopt;
}

Result<std::string> RunClean(const Timeline& timeline, const CleanPlan& plan) {
  Instant clean{.action = Action::kClean};
  ARROW_ASSIGN_OR_RAISE(clean.time, InstantTimeAfter(timeline.LatestTime(), SystemTime(),
                                                     timeline.config().time_zone));
  ARROW_ASSIGN_OR_RAISE(const std::string content, SerializePlan(timeline, clean, plan));
  ARROW_RETURN_NOT_OK(timeline.table().storage->Publish(timeline.PathOf(clean), content));
  ARROW_RETURN_NOT_OK(FinishClean(timeline, clean, plan));
  return clean.time;
}

Result<CleanPlan> ReadCleanPlan(const Timeline& timeline, const Instant& clean) {
  const Instant requested = clean.In(State::kRequested);
  ARROW_ASSIGN_OR_RAISE(const Datum record, ReadRecord(timeline, requested));
  CleanPlan plan{
      .earliest_retained = {.time = record["earliestInstantToRetain"]["timestamp"].text()},
      .policy = record["policy"].text()};
  const TableLocation& table = timeline.table();
  for (const auto& [partition, files] : record["filePathsToBeDeletedPerPartition"].members()) {
    for (const Datum& file : files.items()) {
      if (file["isBootstrapBaseFile"].boolean()) continue;  // It lies outside the table.
      const std::string& path = file["filePath"].text();
      std::string name = path.substr(path.rfind('/') + 1);
      if (!IsDataPath(JoinPath(partition, name)) || !TimeOfDataFile(name)) {
        return Status::Invalid(timeline.PathOf(requested), " names ",
                               Quoted(JoinPath(partition, name)),
                               ", which is not a data file of the table");
      }
      plan.files[partition].push_back(std::move(name));
    }
    ARROW_ASSIGN_OR_RAISE(const bool is_outside,
                          IsBehindLink(*table.storage, table.base_path, partition));
    if (is_outside) plan.files.erase(partition);
  }
  return plan;
}

Status FinishClean(const Timeline& timeline, const Instant& clean, const CleanPlan& plan) {
  const TimePoint start = SystemTime();
  Storage& storage = *timeline.table().storage;
  if (clean.state == State::kRequested) {
    ARROW_RETURN_NOT_OK(storage.Publish(timeline.PathOf(clean.In(State::kInflight)), ""));
  }
  for (const auto& [partition, names] : plan.files) {
    for (const std::string& name : names) {
      ARROW_RETURN_NOT_OK(RemoveWithChecksum(storage, timeline.table().Path(partition), name));
    }
  }
  const TimePoint end = SystemTime();
  ARROW_ASSIGN_OR_RAISE(const std::string content,
                        SerializeOutcome(timeline, clean, plan, end - start));
  Instant completed{.time = clean.time, .action = Action::kClean, .state = State::kCompleted};
  ARROW_ASSIGN_OR_RAISE(completed.completion_time,
                        InstantTimeAfter(std::max(timeline.LatestTime(), clean.time), end,
                                         timeline.config().time_zone));
  return storage.Publish(timeline.PathOf(completed), content);
}

}  // namespace varlake::hudi
