#include "varlake/table/changes/change_reading.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "varlake/hudi/clean.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/changes/change_batches.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

/// A clean since the range was found may have thinned the listing, and an update whose earlier
/// slice is gone would read as an insert.
Status CheckNotCleanedMeanwhile(const ChangeRange& range) {
  ARROW_ASSIGN_OR_RAISE(const auto now,
                        hudi::Timeline::Load(range.timeline.table(), range.timeline.config()));
  ARROW_ASSIGN_OR_RAISE(const std::string retained, hudi::EarliestRetainedTime(now));
  for (const hudi::Instant* commit : range.commits) {
    if (commit->time >= retained) continue;
    ARROW_ASSIGN_OR_RAISE(const auto metadata, range.timeline.ReadCommit(*commit));
    if (metadata.is_table_service()) continue;
    return Status::IOError(now.table().base_path,
                           ": cleaning has just removed the changes of commit ", commit->time);
  }
  return Status::OK();
}

}  // namespace

Result<ChangeSource> OpenChangeSource(const ChangeRange& range, const Resources& resources) {
  const int threads = ThreadCount(resources.threads);
  ARROW_ASSIGN_OR_RAISE(const auto schema, range.timeline.ReadSchema());
  ChangeSource source{.table = {range.timeline, hudi::WithMetaColumns(*schema)},
                      .schema = ChangeSchema(*schema),
                      .memory_budget = resources.memory_limit / 2 / threads};
  if (!range.commits.empty()) {
    ARROW_ASSIGN_OR_RAISE(source.file_groups, hudi::ListFileGroups(range.timeline.table()));
    // A consumer that polls must not pay for all of history each time.
    constexpr size_t kEarlierCommits = 30;
    ARROW_RETURN_NOT_OK(hudi::AddLostFiles(range.timeline, range.commits.size() + kEarlierCommits,
                                           source.file_groups));
    ARROW_RETURN_NOT_OK(CheckNotCleanedMeanwhile(range));
  }
  return source;
}

Result<LatestState> LatestState::Of(const ChangeRange& range) {
  if (!range.timeline.config().populates_meta_fields) {
    return Status::Invalid(range.timeline.table().base_path, ": --latest-state needs the rows' ",
                           "commit times, and hoodie.populate.meta.fields is false");
  }
  // Rows carry requested times. Up to the start, those are in the range that completed after it.
  std::vector<std::string> overlapping;
  std::string_view oldest = range.start;
  for (const hudi::Instant* commit : range.commits) {
    if (commit->time > range.start) continue;
    overlapping.push_back(commit->time);
    oldest = std::min<std::string_view>(oldest, commit->time);
  }
  std::string where = fmt::format("{} > '{}'", hudi::kCommitTimeColumn, range.start);
  if (!overlapping.empty()) {
    where +=
        fmt::format(" or {} in ('{}')", hudi::kCommitTimeColumn, fmt::join(overlapping, "', '"));
  }
  ARROW_ASSIGN_OR_RAISE(const auto snapshot, Snapshot::Of(range.timeline));
  Snapshot touched = *snapshot;
  std::erase_if(touched.slices, [&](const hudi::FileSlice& slice) {
    return slice.log_files.empty() && slice.base_instant_time < oldest;
  });
  return LatestState{std::make_shared<const Snapshot>(std::move(touched)), std::move(where)};
}

}  // namespace varlake
