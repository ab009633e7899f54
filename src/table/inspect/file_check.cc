#include "varlake/table/inspect/file_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "varlake/hudi/file_checksum.h"
#include "varlake/hudi/markers.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/time_travel.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

using Check = Findings::Check;
using File = CommitRecord::File;

Result<hudi::Timeline> Reload(const hudi::Timeline& timeline) {
  return hudi::Timeline::Load(timeline.table(), timeline.config());
}

/// False if it is not there.
Result<bool> CheckFile(const hudi::Timeline& timeline, const std::string& path, const File& file) {
  Storage& storage = *timeline.table().storage;
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage.Stat(path));
  if (!entry) return false;
  // There a write that failed, and its rollback, are appended to a log.
  const bool may_have_grown = file.kind != File::Kind::kBase && timeline.config().version < 8;
  if (entry->size < file.size || (entry->size > file.size && !may_have_grown)) {
    return Status::Invalid(path, " has ", entry->size, " bytes, and the commit ", file.write.time,
                           " wrote ", file.size);
  }
  const Status status = hudi::CheckContent(storage, path, file.checksum);
  if (status.ok()) return true;
  // Cleaning may have taken it meanwhile.
  ARROW_ASSIGN_OR_RAISE(const auto still, storage.Stat(path));
  return still ? Result<bool>(status) : false;
}

/// Whether retained history needs the files that a write took out of the snapshot. A rewrite has no
/// changes to read from them, so they serve only the snapshots before it.
Result<bool> NeedsWhatItRetired(const hudi::Timeline& timeline, const RetainedHistory& history,
                                const std::string& time) {
  if (!history.Keeps(time)) return false;
  const auto is_kept_before = [&](const hudi::Instant* write) {
    return write->time < time && history.Keeps(write->time);
  };
  const hudi::Instant* write = timeline.FindWrite(time);
  if (write == nullptr || std::ranges::any_of(timeline.CommittedWrites(), is_kept_before)) {
    return true;
  }
  ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit, timeline.ReadCommit(*write));
  return !commit.is_table_service();
}

/// A write of ours loses its markers only once it has committed, or its files are gone.
Result<bool> HasLostItsCommit(const hudi::Timeline& timeline, const hudi::Instant& pending) {
  ARROW_ASSIGN_OR_RAISE(const bool is_ours, hudi::WasBegunByVarlake(timeline, pending));
  ARROW_ASSIGN_OR_RAISE(const auto marked, hudi::Markers::ListInstants(timeline.table()));
  if (!is_ours || std::ranges::count(marked, pending.time) != 0) return false;
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline now, Reload(timeline));
  return !now.IsCommitted(pending.time);
}

class ListedFiles {
 public:
  ListedFiles(const hudi::Timeline& timeline, const CommitRecord& record, Findings& findings)
      : timeline_(timeline), record_(record), findings_(findings) {}

  Status CheckFile(const hudi::FileGroup& group, const hudi::DataFile& file, bool is_read) {
    if (record_.files.contains(JoinPath(group.id.first, file.name))) return Status::OK();
    const hudi::Instant* write = timeline_.FindWrite(file.instant_time);
    if (write != nullptr && write->is_completed()) {
      // What is not read is the attempt of a task that was repeated.
      if (is_read && record_.writes.contains(write->time)) {
        findings_.Fail(Check::kFile,
                       fmt::format("{} is read as a part of the commit {}, which does not name it",
                                   file.path, write->time));
      }
      return Status::OK();
    }
    if (!reported_.insert(file.instant_time).second) return Status::OK();
    if (write != nullptr) {
      ARROW_ASSIGN_OR_RAISE(const bool is_lost, HasLostItsCommit(timeline_, *write));
      if (!is_lost) return Status::OK();
    }
    // A rollback may have been at work.
    ARROW_ASSIGN_OR_RAISE(const auto entry, timeline_.table().storage->Stat(file.path));
    if (!entry) return Status::OK();
    std::string message = fmt::format("the timeline has lost the commit {}, which wrote {}",
                                      file.instant_time, file.path);
    if (timeline_.config().WasCreatedByVarlake()) {
      findings_.Fail(Check::kTimeline, std::move(message));
    } else if (timeline_.config().timeline_layout != 1 ||
               !timeline_.IsCommitted(file.instant_time)) {
      // The archive of layout 1 is not read, so its commits are not known.
      findings_.Warn(fmt::format("{} belongs to no write on the timeline", file.path));
    }
    return Status::OK();
  }

 private:
  const hudi::Timeline& timeline_;
  const CommitRecord& record_;
  Findings& findings_;
  std::set<std::string> reported_;
};

}  // namespace

Result<int64_t> CheckNamedFiles(const hudi::Timeline& timeline, const CommitRecord& record,
                                int threads, Findings& findings) {
  ARROW_ASSIGN_OR_RAISE(const RetainedHistory history, RetainedHistory::Of(timeline));
  const auto retired_at = [&](const std::string& path) {
    return record.RetiredAt(path, timeline.config().version);
  };
  std::vector<const std::string*> paths;
  for (const auto& [path, file] : record.files) {
    const std::optional<std::string> retired = retired_at(path);
    if (!retired || history.Keeps(*retired)) paths.push_back(&path);
  }
  std::vector<uint8_t> is_missing(paths.size());
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(paths), threads, [&](int64_t i, int /*worker*/) {
    const Result<bool> is_there =
        CheckFile(timeline, timeline.table().Path(*paths[i]), record.files.at(*paths[i]));
    is_missing[i] = findings.Passes(Check::kFile, is_there.status()) && !*is_there ? 1 : 0;
    return findings.status();
  }));

  // A clean announces itself before it removes anything.
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline now, Reload(timeline));
  ARROW_ASSIGN_OR_RAISE(const RetainedHistory history_now, RetainedHistory::Of(now));
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::optional<std::string> retired = retired_at(*paths[i]);
    if (is_missing[i] == 0) continue;
    ARROW_ASSIGN_OR_RAISE(const bool is_needed,
                          retired ? NeedsWhatItRetired(timeline, history_now, *retired) : true);
    if (!is_needed) continue;
    std::string message =
        fmt::format("{} is missing; the commit {} wrote it, and {}",
                    timeline.table().Path(*paths[i]), record.files.at(*paths[i]).write.time,
                    retired ? "time travel and the change feed need it" : "it holds current rows");
    // Java's cleaning policies keep less than they record.
    if (retired && !timeline.config().WasCreatedByVarlake()) {
      findings.Warn(std::move(message));
    } else {
      findings.Fail(Check::kFile, std::move(message));
    }
  }
  return std::ssize(paths);
}

Status CheckListedFiles(const hudi::Timeline& timeline, const CommitRecord& record,
                        const std::map<hudi::FileGroupId, hudi::FileGroup>& groups,
                        Findings& findings) {
  ListedFiles listed(timeline, record, findings);
  for (const auto& [id, group] : groups) {
    ARROW_ASSIGN_OR_RAISE(auto current, group.SliceIn(timeline));
    if (!current || record.replacements.contains(id)) current.emplace();
    for (const hudi::DataFile& base : group.bases) {
      const bool is_read = current->base_file && current->base_file->name == base.name;
      ARROW_RETURN_NOT_OK(listed.CheckFile(group, base, is_read));
    }
    // Before version 8 a log's name does not say who wrote it.
    if (timeline.config().version < 8) continue;
    for (const auto& [order, log] : group.logs) {
      const bool is_read =
          std::ranges::count(current->log_files, log.name, &hudi::DataFile::name) != 0;
      ARROW_RETURN_NOT_OK(listed.CheckFile(group, log, is_read));
    }
  }
  return Status::OK();
}

}  // namespace varlake
