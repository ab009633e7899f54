#include "varlake/table/upkeep/clean.h"

#include <algorithm>
#include <set>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/links.h"
#include "varlake/hudi/partition.h"

namespace varlake {
namespace {

/// Relative to the table.
using Paths = std::set<std::string>;

void AddFiles(const std::vector<hudi::FileSlice>& slices, Paths& paths) {
  for (const hudi::FileSlice& slice : slices) {
    if (slice.base_file) paths.insert(JoinPath(slice.partition, slice.base_file->name));
    for (const hudi::DataFile& log : slice.log_files)
      paths.insert(JoinPath(slice.partition, log.name));
  }
}

/// The completed writes by requested time, and how many of them precede the first pending one.
struct Writes {
  explicit Writes(const hudi::Timeline& timeline) {
    for (const hudi::Instant& instant : timeline.instants()) {
      if (!instant.is_write()) continue;
      if (instant.is_completed()) {
        all.push_back(&instant);
      } else if (!before_pending) {
        before_pending = std::ssize(all);
      }
    }
  }

  std::vector<const hudi::Instant*> all;
  std::optional<int64_t> before_pending;
};

/// An index into `writes.all`. Negative if all history is retained.
int64_t EarliestRetained(const Writes& writes, const Retention& retention,
                         std::string_view cutoff) {
  // A pending write, compaction or clustering builds on the snapshot before it.
  int64_t earliest = writes.before_pending.value_or(std::ssize(writes.all)) - 1;
  if (retention.commits) earliest = std::min(earliest, std::ssize(writes.all) - *retention.commits);
  if (retention.time) {
    // The snapshot as of the cutoff is that of the last write before it.
    const auto later =
        std::ranges::upper_bound(writes.all, cutoff, std::less<>(), &hudi::Instant::time);
    earliest = std::min<int64_t>(earliest, later - writes.all.begin() - 1);
  }
  // Changes go by completion, so a write that overlaps a retained one is retained too.
  for (int64_t i = earliest - 1; i >= 0; --i) {
    if (writes.all[i]->completed_at() > writes.all[earliest]->time) earliest = i;
  }
  return earliest;
}

/// The older files that retained history needs. Whatever a later snapshot has of them, the earliest
/// retained one has too.
Result<Paths> StillNeeded(const hudi::Timeline& timeline, const Writes& writes, int64_t earliest) {
  std::vector<std::string> times = {writes.all[earliest]->time};
  ARROW_ASSIGN_OR_RAISE(const auto commit, timeline.ReadCommit(*writes.all[earliest]));
  // Its changes are read against the snapshot before it.
  if (earliest > 0 && !commit.is_table_service()) times.push_back(writes.all[earliest - 1]->time);
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.action == hudi::Action::kSavepoint) times.push_back(instant.time);
  }
  Paths needed;
  for (const std::string& time : times) {
    ARROW_ASSIGN_OR_RAISE(const auto slices, hudi::ListFileSlices(timeline.AsOf(time)));
    AddFiles(slices, needed);
  }
  return needed;
}

/// The file that ends a retired group goes only after the others, which it hides.
void KeepRetirements(std::vector<UnusedFile>& unused) {
  std::set<hudi::FileGroupId> with_rows;
  for (const UnusedFile& file : unused) {
    if (const auto log = hudi::LogFileName::Parse(file.name)) {
      with_rows.emplace(file.partition, log->file_id);
    } else if (const auto base = hudi::BaseFileName::Parse(file.name);
               base && !hudi::IsRetirement(file.name)) {
      with_rows.emplace(file.partition, base->file_id);
    }
  }
  std::erase_if(unused, [&](const UnusedFile& file) {
    return hudi::IsRetirement(file.name) &&
           with_rows.contains({file.partition, hudi::BaseFileName::Parse(file.name)->file_id});
  });
}

}  // namespace

Result<std::vector<UnusedFile>> ListUnusedFiles(const Snapshot& table) {
  Paths used;
  AddFiles(table.slices, used);
  ARROW_ASSIGN_OR_RAISE(const auto partitions, hudi::ListPartitions(table.timeline.table()));
  std::vector<UnusedFile> unused;
  const hudi::TableLocation& location = table.timeline.table();
  for (const auto& [partition, files] : partitions) {
    ARROW_ASSIGN_OR_RAISE(const bool is_outside,
                          hudi::IsBehindLink(*location.storage, location.base_path, partition));
    if (is_outside) continue;
    for (const FileEntry& file : files) {
      std::optional<std::string> time = hudi::TimeOfDataFile(file.name);
      if (!time || used.contains(JoinPath(partition, file.name))) continue;
      unused.push_back({partition, file.name, std::move(*time), file.size});
    }
  }
  KeepRetirements(unused);
  return unused;
}

Result<Cleaning> Cleaning::Plan(const Snapshot& table, const std::vector<UnusedFile>& unused,
                                const Retention& retention, hudi::TimePoint now) {
  Cleaning cleaning;
  // A burst of commits can run ahead of the clock, and yet no history means none.
  const bool keeps_time = retention.time && retention.time->count() > 0;
  const std::string cutoff =
      keeps_time ? hudi::FormatInstantTime(now - *retention.time, table.config().time_zone)
                 : table.timeline.LatestTime();
  if (std::ranges::none_of(unused,
                           [&](const UnusedFile& file) { return file.instant_time < cutoff; })) {
    return cleaning;
  }
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline, table.timeline.WithArchive());
  const Writes writes(timeline);
  const int64_t earliest = EarliestRetained(writes, retention, cutoff);
  if (earliest < 0) return cleaning;

  ARROW_ASSIGN_OR_RAISE(const Paths needed, StillNeeded(timeline, writes, earliest));
  hudi::CleanPlan& plan = cleaning.plan;
  plan.earliest_retained = *writes.all[earliest];
  plan.policy = retention.time ? "KEEP_LATEST_BY_HOURS" : "KEEP_LATEST_COMMITS";
  for (const UnusedFile& file : unused) {
    std::string path = JoinPath(file.partition, file.name);
    if (file.instant_time >= plan.earliest_retained.time || needed.contains(path)) continue;
    plan.files[file.partition].push_back(file.name);
    cleaning.files.push_back({std::move(path), file.size});
  }
  if (cleaning.files.empty()) return cleaning;
  // What an earlier clean removed does not come back with a longer retention.
  ARROW_ASSIGN_OR_RAISE(const std::string before, hudi::EarliestRetainedTime(table.timeline));
  plan.earliest_retained.time = std::max(plan.earliest_retained.time, before);
  return cleaning;
}

Result<bool> FinishPendingCleans(const Snapshot& table) {
  bool found = false;
  for (const hudi::Instant& clean : table.timeline.instants()) {
    if (clean.action != hudi::Action::kClean || clean.is_completed()) continue;
    found = true;
    ARROW_ASSIGN_OR_RAISE(const hudi::CleanPlan plan, hudi::ReadCleanPlan(table.timeline, clean));
    Paths used;
    AddFiles(table.slices, used);
    for (const auto& [partition, names] : plan.files) {
      for (const std::string& name : names) {
        if (!used.contains(JoinPath(partition, name))) continue;
        return Status::Invalid(table.timeline.PathOf(clean), " would remove ",
                               JoinPath(partition, name),
                               ", which the table still needs; nothing was removed");
      }
    }
    ARROW_RETURN_NOT_OK(hudi::FinishClean(table.timeline, clean, plan));
  }
  return found;
}

}  // namespace varlake
