#include "varlake/table/inspect/commit_record.h"

#include <arrow/buffer.h>
#include <fmt/format.h>

#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/clean.h"
#include "varlake/hudi/file_checksum.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/partition.h"

namespace varlake {
namespace {

using File = CommitRecord::File;

std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

Status AddFile(const std::string& path, File file, const hudi::CommitMetadata& commit,
               CommitRecord& record) {
  if (!hudi::IsDataPath(path) || !hudi::TimeOfDataFile(NameOf(path))) {
    return Status::Invalid("it names ", Quoted(path), ", which is not a data file of the table");
  }
  const auto checksum = commit.extra.find(hudi::ChecksumKey(path));
  if (checksum != commit.extra.end()) file.checksum = checksum->second;
  if (file.kind == File::Kind::kBase) record.bases[file.group].insert(file.write.time);
  record.files.insert_or_assign(path, std::move(file));
  return Status::OK();
}

Status AddCommit(const hudi::Timeline& timeline, const hudi::Instant& write,
                 const hudi::CommitMetadata& commit, CommitRecord& record) {
  const bool is_ours = timeline.config().WasCreatedByVarlake();
  if (is_ours && commit == hudi::CommitMetadata()) return Status::Invalid("it is empty");
  for (const auto& [partition, file_ids] : commit.replaced_file_ids) {
    for (const std::string& id : file_ids)
      record.replacements.try_emplace({partition, id}, write.time);
  }
  for (const hudi::WriteStat& stat : commit.stats) {
    // Java records a group that it had nothing to write to.
    if (stat.path.empty()) continue;
    const bool is_log = hudi::LogFileName::Parse(NameOf(stat.path)).has_value();
    File file{.kind = is_log ? File::Kind::kLog : File::Kind::kBase,
              .group = {stat.partition, stat.file_id},
              .write = write,
              .size = stat.file_size,
              .rows = stat.num_writes};
    ARROW_RETURN_NOT_OK(AddFile(stat.path, file, commit, record));
    file.kind = File::Kind::kChanges;
    for (const auto& [path, size] : stat.cdc_files) {
      file.size = size;
      ARROW_RETURN_NOT_OK(AddFile(path, file, commit, record));
    }
    if (is_ours && !stat.previous_commit.empty() &&
        timeline.FindWrite(stat.previous_commit) == nullptr) {
      return Status::Invalid("it follows the write ", Quoted(stat.previous_commit),
                             ", which the timeline has lost");
    }
  }
  record.writes.insert(write.time);
  return Status::OK();
}

Status ReadInstant(const hudi::Timeline& timeline, const hudi::Instant& instant,
                   CommitRecord& record) {
  const std::string path = timeline.PathOf(instant);
  if (instant.completed_at() < instant.time) {
    return Status::Invalid(path, " completed before it was requested");
  }
  if (instant.is_write()) {
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit, timeline.ReadCommit(instant));
    return WithContext(AddCommit(timeline, instant, commit, record), path);
  }
  if (timeline.IsArchived(instant) || instant.action == hudi::Action::kSchemaCommit)
    return Status::OK();
  const auto content = timeline.table().storage->ReadAll(path);
  if (!content.ok()) {
    // It may have been archived meanwhile.
    ARROW_ASSIGN_OR_RAISE(const auto entry, timeline.table().storage->Stat(path));
    return entry ? content.status() : Status::OK();
  }
  // Java completes an instant with an empty file where it has nothing to say.
  if ((*content)->size() == 0) return Status::OK();
  return WithContext(hudi::ReadAvroContainer(std::string_view(**content)).status(), path);
}

}  // namespace

CommitRecord CommitRecord::Read(const hudi::Timeline& timeline, Findings& findings) {
  CommitRecord record;
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.is_completed()) {
      findings.Passes(Findings::Check::kTimeline, ReadInstant(timeline, instant, record));
    } else {
      findings.Warn(fmt::format("the {} {} is {}: it is running, planned or was cut short",
                                ToString(instant.action), instant.time, ToString(instant.state)));
    }
  }
  return record;
}

std::optional<std::string> CommitRecord::RetiredAt(const std::string& path,
                                                   int table_version) const {
  const File& file = files.at(path);
  if (file.kind == File::Kind::kChanges) return file.write.time;
  // A log belongs to the last base file that was requested before it completed. In old tables its
  // name says which that is.
  const std::string since = file.kind == File::Kind::kLog && table_version >= 8
                                ? file.write.completed_at()
                                : *hudi::TimeOfDataFile(NameOf(path));
  if (const auto times = bases.find(file.group); times != bases.end()) {
    const auto next = times->second.upper_bound(since);
    if (next != times->second.end()) return *next;
  }
  const auto replacement = replacements.find(file.group);
  return replacement != replacements.end() ? std::optional(replacement->second) : std::nullopt;
}

}  // namespace varlake
