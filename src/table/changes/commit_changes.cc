#include "varlake/table/changes/commit_changes.h"

#include <algorithm>
#include <span>

#include "varlake/hudi/partition.h"
#include "varlake/table/changes/change_batches.h"

namespace varlake {
namespace {

/// What a commit's metadata says of one file group.
struct TouchedGroup {
  const hudi::FileGroup* files = nullptr;
  bool is_replaced = false;
  bool has_inserts = false;
  bool has_deletes = false;
  /// Relative paths and sizes. Only of a rewritten base file, and only if they have both images.
  std::vector<std::pair<std::string, int64_t>> change_files;
};

bool HasFile(const hudi::FileGroup& group, std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::count(group.bases, name, &hudi::DataFile::name) > 0 ||
         std::ranges::any_of(group.logs, [&](const auto& log) { return log.second.name == name; });
}

/// The replaced groups come first, so that an overwrite deletes before it inserts.
Result<std::vector<TouchedGroup>> FindTouchedGroups(const ChangeSource& source,
                                                    const hudi::CommitMetadata& commit) {
  std::vector<TouchedGroup> groups;
  std::map<const hudi::FileGroup*, size_t> places;
  const auto touch = [&](const hudi::FileGroup& files) -> TouchedGroup& {
    const auto [place, is_new] = places.try_emplace(&files, groups.size());
    return is_new ? groups.emplace_back(&files) : groups[place->second];
  };
  for (const auto& [partition, file_ids] : commit.replaced_file_ids) {
    for (const std::string& file_id : file_ids) {
      const auto files = source.file_groups.find({partition, file_id});
      if (files == source.file_groups.end()) {
        return Status::Invalid("the file group ", file_id, " that it replaced has been removed");
      }
      touch(files->second).is_replaced = true;
    }
  }
  const bool has_images = source.table.config().cdc == hudi::CdcMode::kDataBeforeAfter;
  for (const hudi::WriteStat& stat : commit.stats) {
    if (stat.path.empty()) continue;
    const auto files = source.file_groups.find({stat.partition, stat.file_id});
    if (files == source.file_groups.end() || !HasFile(files->second, stat.path)) {
      return Status::Invalid("its file ", stat.path, " has been removed");
    }
    const auto& bases = files->second.bases;
    if (!stat.log && !stat.previous_commit.empty() && files->second.logs.empty() &&
        std::ranges::count(bases, stat.previous_commit, &hudi::DataFile::instant_time) == 0) {
      return Status::Invalid("the file that ", stat.path, " follows has been removed");
    }
    TouchedGroup& group = touch(files->second);
    group.has_inserts |= stat.num_inserts > 0;
    group.has_deletes |= stat.num_deletes > 0;
    if (!has_images || stat.log) continue;
    for (const auto& [path, size] : stat.cdc_files) {
      if (!hudi::IsDataPath(path)) return Status::Invalid(Quoted(path), " is not in the table");
      group.change_files.emplace_back(path, size);
    }
  }
  return groups;
}

/// The rows that a commit deleted from one file group, which it may have inserted in another.
class Departures {
 public:
  /// Takes the deletes out of `diff`.
  void Collect(SliceDiff& diff) {
    std::erase_if(diff.changes, [&](const RowChange& change) {
      if (change.after.exists() || keys_.Intern(diff.keys[change.key]) < rows_.size()) return false;
      rows_.push_back(change.before);
      return true;
    });
  }

  /// Makes updates of the inserts whose keys have departed.
  void Match(SliceDiff& diff) {
    for (RowChange& change : diff.changes) {
      if (change.before.exists()) continue;
      if (const std::optional<uint32_t> id = keys_.Find(diff.keys[change.key])) {
        change.before = std::exchange(rows_[*id], {});
      }
    }
  }

  std::vector<RowChange> Unmatched() const {
    std::vector<RowChange> deletes;
    for (const RowRef row : rows_) {
      if (row.exists()) deletes.push_back({.before = row});
    }
    return deletes;
  }

 private:
  StringInterner keys_;
  std::vector<RowRef> rows_;
};

/// Drops the keys of all but the changes that remain, which can be far fewer.
void KeepOnly(SliceDiff& diff, std::span<const RowChange> changes) {
  SliceDiff rest{.changes = {changes.begin(), changes.end()}};
  for (RowChange& change : rest.changes) change.key = rest.keys.Intern(diff.keys[change.key]);
  diff = std::move(rest);
}

/// The work of one task.
class CommitReader {
 public:
  CommitReader(const ChangeSource& source, const hudi::Instant& commit,
               const BatchStream::Emit& emit)
      : source_(source),
        instant_(commit.time),
        before_(View(source.table.timeline.CompletedBefore(commit.completed_at()))),
        after_(View(source.table.timeline.CompletedBy(commit.completed_at()))),
        batches_(source.schema, commit.time, source.memory_budget, emit) {}

  Status Read(const TouchedGroup& group) {
    if (group.change_files.empty()) {
      ARROW_ASSIGN_OR_RAISE(SliceDiff diff, Compare(group, /*needs_keys=*/false));
      return batches_.EmitRows(row_groups_, std::move(diff.changes));
    }
    const hudi::TableLocation& table = source_.table.timeline.table();
    for (const auto& [path, size] : group.change_files) {
      ARROW_RETURN_NOT_OK(batches_.EmitChangeFile(*table.storage, table.Path(path), size));
    }
    return Status::OK();
  }

  /// A key that leaves one of the groups and enters another is one update. Only the keys and
  /// places of deleted rows, and of rows inserted beside them, are held meanwhile.
  Status ReadWithMoves(std::span<const TouchedGroup> groups) {
    Departures departures;
    std::vector<SliceDiff> arrivals;
    for (const TouchedGroup& group : groups) {
      if (!group.has_deletes) continue;
      ARROW_ASSIGN_OR_RAISE(SliceDiff diff, Compare(group, /*needs_keys=*/true));
      departures.Collect(diff);
      const auto inserts = std::ranges::partition(
          diff.changes, [](const RowChange& c) { return c.before.exists(); });
      ARROW_RETURN_NOT_OK(batches_.EmitRows(row_groups_, {diff.changes.begin(), inserts.begin()}));
      KeepOnly(diff, inserts);
      arrivals.push_back(std::move(diff));
    }
    for (SliceDiff& diff : arrivals) {
      departures.Match(diff);
      ARROW_RETURN_NOT_OK(batches_.EmitRows(row_groups_, std::move(diff.changes)));
    }
    const size_t held = row_groups_.size();
    for (const TouchedGroup& group : groups) {
      if (group.has_deletes) continue;
      ARROW_ASSIGN_OR_RAISE(SliceDiff diff, Compare(group, /*needs_keys=*/true));
      departures.Match(diff);
      ARROW_RETURN_NOT_OK(batches_.EmitRows(row_groups_, std::move(diff.changes)));
      row_groups_.resize(held);
    }
    return batches_.EmitRows(row_groups_, departures.Unmatched());
  }

 private:
  std::shared_ptr<const Snapshot> View(hudi::Timeline timeline) const {
    return std::make_shared<const Snapshot>(std::move(timeline), source_.table.schema);
  }

  /// Null if the group had no files then.
  static Result<std::shared_ptr<SliceReader>> Open(const std::shared_ptr<const Snapshot>& view,
                                                   const hudi::FileGroup& files) {
    ARROW_ASSIGN_OR_RAISE(const auto slice, files.SliceIn(view->timeline));
    if (!slice) return nullptr;
    return SliceReader::Open(view, *slice, std::make_shared<ReadMeter>());
  }

  Result<SliceDiff> Compare(const TouchedGroup& group, bool needs_keys) {
    ARROW_ASSIGN_OR_RAISE(const auto before, Open(before_, *group.files));
    std::shared_ptr<SliceReader> after;
    if (!group.is_replaced) {
      ARROW_ASSIGN_OR_RAISE(after, Open(after_, *group.files));
    }
    return SliceDiff::Find(source_.table, {before.get(), after.get(), instant_, needs_keys},
                           row_groups_);
  }

  const ChangeSource& source_;
  std::string instant_;
  std::shared_ptr<const Snapshot> before_;
  std::shared_ptr<const Snapshot> after_;
  ChangeBatches batches_;
  std::vector<RowGroupPtr> row_groups_;
};

}  // namespace

Result<std::vector<BatchStream::Task>> CommitChangeTasks(const ChangeSource& source,
                                                         const hudi::Instant& commit) {
  std::vector<BatchStream::Task> tasks;
  ARROW_ASSIGN_OR_RAISE(const auto metadata, source.table.timeline.ReadCommit(commit));
  if (metadata.is_table_service()) return tasks;
  ARROW_ASSIGN_OR_RAISE(
      auto groups, WithContext(FindTouchedGroups(source, metadata),
                               source.table.timeline.table().base_path, ": the changes of commit ",
                               commit.time, " cannot be read, perhaps after a cleaning"));
  if (groups.size() > 1 && metadata.replaced_file_ids.empty() &&
      std::ranges::any_of(groups, &TouchedGroup::has_deletes) &&
      std::ranges::any_of(groups, &TouchedGroup::has_inserts)) {
    // The groups that only had rows updated have no part in a move.
    const auto moving = std::ranges::stable_partition(
        groups, [](const TouchedGroup& group) { return !group.has_deletes && !group.has_inserts; });
    tasks.emplace_back([&source, commit, together = std::vector(moving.begin(), moving.end())](
                           const BatchStream::Emit& emit) {
      return CommitReader(source, commit, emit).ReadWithMoves(together);
    });
    groups.erase(moving.begin(), moving.end());
  }
  for (TouchedGroup& group : groups) {
    tasks.emplace_back([&source, commit, group = std::move(group)](const BatchStream::Emit& emit) {
      return CommitReader(source, commit, emit).Read(group);
    });
  }
  return tasks;
}

}  // namespace varlake
