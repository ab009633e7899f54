#include "varlake/table/upkeep/archiving.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "varlake/hudi/archive.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/hadoop_checksum.h"
#include "varlake/table/upkeep/retired_groups.h"

// Readers take every file that is older than the active timeline for committed, and know of no
// replacement that is not on it. So archiving stops wherever that would make a file come to life.

namespace varlake {
namespace {

/// Bounds memory, when a long timeline is archived for the first time.
constexpr size_t kMostInstantsAtOnce = 1000;

/// Until the timeline is so many times as long as it should be, archiving waits for cleaning to
/// remove replaced file groups. Retiring them costs other engines an empty file each.
constexpr int64_t kPatience = 5;

/// The time of the first pending instant or savepoint, if that is before `limit`.
std::string StopAtUnfinished(const hudi::Timeline& timeline, const std::string& limit) {
  std::string last_commit;
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.time >= limit) break;
    if (instant.action == hudi::Action::kSavepoint) return instant.time;
    // As in Java, the commit that it builds on stays too.
    if (!instant.is_completed()) return last_commit;
    if (instant.is_write()) last_commit = instant.time;
  }
  return limit;
}

/// Whether a base file of that time would hide all of the group's rows.
bool EndsBefore(const hudi::Timeline& timeline, const hudi::FileGroup& group,
                const std::string& time) {
  const auto is_hidden_base = [&](const hudi::DataFile& base) {
    return base.instant_time < time || hudi::IsRetirement(base.name);
  };
  const auto is_hidden_log = [&](const auto& log) {
    return timeline.CompletionTime(log.second.instant_time).value_or(time) < time;
  };
  return std::ranges::all_of(group.bases, is_hidden_base) &&
         std::ranges::all_of(group.logs, is_hidden_log);
}

/// The last commit before the first file that only the active timeline keeps out of the table.
/// If it `retires` replaced file groups, those are no obstacle.
Result<std::string> StopAtHiddenFiles(const Snapshot& table, std::string limit, bool retires) {
  const hudi::Timeline& timeline = table.timeline;
  ARROW_ASSIGN_OR_RAISE(const auto groups, hudi::ListFileGroups(timeline.table()));
  for (const auto& [id, group] : groups) {
    std::set<std::string_view> base_times;
    for (const hudi::DataFile& base : group.bases) {
      // Of a retried task's files, only the commit tells which counts.
      const bool is_retry = !base_times.insert(base.instant_time).second &&
                            timeline.FindWrite(base.instant_time) != nullptr;
      if (is_retry || !timeline.IsCommitted(base.instant_time))
        limit = std::min(limit, base.instant_time);
    }
    for (const auto& [order, log] : group.logs) {
      if (!timeline.IsCommitted(log.instant_time)) limit = std::min(limit, log.instant_time);
    }
  }
  std::string last_commit;
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.time > limit) break;
    if (!instant.is_write()) continue;
    last_commit = instant.time;
    if (instant.action != hudi::Action::kReplaceCommit || !instant.is_completed()) continue;
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit, timeline.ReadCommit(instant));
    std::vector<hudi::FileGroupId> remaining;
    for (const auto& [partition, file_ids] : commit.replaced_file_ids) {
      for (const std::string& file_id : file_ids) {
        const auto group = groups.find({partition, file_id});
        if (group == groups.end()) continue;
        if (!retires || !EndsBefore(timeline, group->second, instant.time)) return last_commit;
        remaining.push_back(group->first);
      }
    }
    ARROW_RETURN_NOT_OK(RetireGroups(table, instant.time, remaining));
  }
  return last_commit;
}

/// The instants before `first_kept`, but for the last clean, which says how much history is whole.
std::vector<hudi::Instant> InstantsBefore(const hudi::Timeline& timeline,
                                          std::string_view first_kept) {
  const hudi::Instant* last_clean = nullptr;
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.action == hudi::Action::kClean && instant.is_completed()) last_clean = &instant;
  }
  std::vector<hudi::Instant> instants;
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.time < first_kept && &instant != last_clean) instants.push_back(instant);
  }
  return instants;
}

/// Moves instants, with the files of all their states.
class Mover {
 public:
  explicit Mover(const hudi::Timeline& timeline)
      : timeline_(timeline),
        storage_(*timeline.table().storage),
        folder_(timeline.table().MetaPath(timeline.config().timeline_folder)) {}

  Status Move(std::span<const hudi::Instant> instants) {
    ARROW_RETURN_NOT_OK(ListPendingStates());
    std::vector<hudi::ArchivedInstant> archived;
    for (const hudi::Instant& instant : instants) {
      ARROW_ASSIGN_OR_RAISE(archived.emplace_back(), Read(instant));
    }
    ARROW_RETURN_NOT_OK(hudi::AppendToArchive(timeline_.table(), timeline_.config(), archived));
    // Oldest first and the completed file last, so that a crash leaves no gap and nothing pending.
    for (const hudi::Instant& instant : instants) {
      for (const hudi::Instant& state : pending_states_[instant.time]) {
        ARROW_RETURN_NOT_OK(hudi::RemoveWithChecksum(storage_, folder_, state.FileName()));
      }
      ARROW_RETURN_NOT_OK(hudi::RemoveWithChecksum(storage_, folder_, instant.FileName()));
    }
    return Status::OK();
  }

 private:
  Status ListPendingStates() {
    pending_states_.clear();
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage_.List(folder_));
    for (const FileEntry& entry : entries) {
      const auto state = hudi::Instant::FromFileName(entry.name);
      if (!state || state->is_completed()) continue;
      if (state->is_write() && timeline_.IsCommitted(state->time) &&
          timeline_.FindWrite(state->time) == nullptr) {
        // The late copy of a request whose commit is archived.
        ARROW_RETURN_NOT_OK(hudi::RemoveWithChecksum(storage_, folder_, entry.name));
      } else {
        pending_states_[state->time].push_back(*state);
      }
    }
    return Status::OK();
  }

  Result<hudi::ArchivedInstant> Read(const hudi::Instant& instant) {
    hudi::ArchivedInstant archived{.instant = instant};
    archived.instant.completion_time = instant.completed_at();
    ARROW_ASSIGN_OR_RAISE(const auto metadata, storage_.ReadAll(timeline_.PathOf(instant)));
    archived.metadata = metadata->ToString();
    for (const hudi::Instant& state : pending_states_[instant.time]) {
      const bool has_plan =
          state.action >= hudi::Action::kReplaceCommit && state.action <= hudi::Action::kClean;
      if (!has_plan || state.state != hudi::State::kRequested) continue;
      ARROW_ASSIGN_OR_RAISE(const auto plan, storage_.ReadAll(timeline_.PathOf(state)));
      archived.plan = plan->ToString();
    }
    return archived;
  }

  const hudi::Timeline& timeline_;
  Storage& storage_;
  const std::string folder_;
  std::map<std::string, std::vector<hudi::Instant>> pending_states_;
};

}  // namespace

Result<int64_t> ArchiveIfDue(const Snapshot& table, int64_t active_commits) {
  const hudi::Timeline& timeline = table.timeline;
  std::vector<const hudi::Instant*> commits = timeline.CommittedWrites();
  if (std::ssize(commits) <= active_commits + active_commits / 2) return 0;
  std::ranges::sort(commits, {}, &hudi::Instant::time);
  const std::string limit =
      StopAtUnfinished(timeline, commits[commits.size() - active_commits]->time);
  const bool retires = std::ssize(commits) > kPatience * active_commits;
  ARROW_ASSIGN_OR_RAISE(const std::string first_kept, StopAtHiddenFiles(table, limit, retires));

  const std::vector<hudi::Instant> instants = InstantsBefore(timeline, first_kept);
  Mover mover(timeline);
  for (size_t done = 0; done < instants.size(); done += kMostInstantsAtOnce) {
    const size_t count = std::min(kMostInstantsAtOnce, instants.size() - done);
    ARROW_RETURN_NOT_OK(mover.Move(std::span(instants).subspan(done, count)));
  }
  return std::ssize(instants);
}

}  // namespace varlake
