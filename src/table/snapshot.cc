#include "varlake/table/snapshot.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/hudi/clean.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/caches/slice_list.h"

namespace varlake {
namespace {

/// How far back a look at the past checks that no file is lost. Each commit must be read for that.
constexpr size_t kCheckedCommits = 1000;

/// A clean that began after the timeline was loaded may have taken files out of the listing, and
/// their rows would be missing unnoticed.
Status CheckNotOvertaken(const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto now, hudi::Timeline::Load(timeline.table(), timeline.config()));
  const auto is_new_clean = [&](const hudi::Instant& instant) {
    // IsArchived() tells whether the active timeline lacked it.
    return instant.action == hudi::Action::kClean && timeline.IsArchived(instant);
  };
  if (std::ranges::none_of(now.instants(), is_new_clean)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string retained, hudi::EarliestRetainedTime(now));
  const auto is_retained = [&](const hudi::Instant* write) { return write->time >= retained; };
  if (std::ranges::any_of(timeline.CommittedWrites(), is_retained)) return Status::OK();
  return Status::IOError(timeline.table().base_path, ": cleaning removed the snapshot while it ",
                         "was being opened; try again, or retain more history");
}

Result<std::vector<hudi::FileSlice>> ListSlices(const hudi::Timeline& timeline) {
  if (timeline.is_view() || !timeline.config().WasCreatedByVarlake()) {
    return hudi::ListFileSlices(timeline, kCheckedCommits);
  }
  // With an archive this is rare, and the result becomes the next slice list.
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline whole, timeline.WithArchive());
  return hudi::ListFileSlices(whole, whole.instants().size());
}

}  // namespace

Result<std::shared_ptr<const Snapshot>> Snapshot::Open(const hudi::TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(auto config, hudi::LoadTableConfig(table));
  if (!config) return nullptr;
  ARROW_ASSIGN_OR_RAISE(auto timeline, hudi::Timeline::Load(table, *config));
  // Cleaning and archiving can take files from under one who holds no lock.
  constexpr int kMostLooks = 10;
  for (int look = 1;; ++look) {
    auto snapshot = Of(timeline);
    if (snapshot.ok() || look == kMostLooks) return snapshot;
    auto now = hudi::Timeline::Load(table, *config);
    if (!now.ok() || now->instants() == timeline.instants()) return snapshot;
    timeline = *std::move(now);
  }
}

Result<std::shared_ptr<const Snapshot>> Snapshot::Of(hudi::Timeline timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto schema, timeline.ReadSchema());
  auto slices = timeline.is_view() ? std::nullopt : LoadSliceList(timeline);
  if (!slices) {
    ARROW_ASSIGN_OR_RAISE(slices, ListSlices(timeline));
    ARROW_RETURN_NOT_OK(CheckNotOvertaken(timeline));
  }
  return std::make_shared<const Snapshot>(std::move(timeline), hudi::WithMetaColumns(*schema),
                                          std::move(*slices));
}

}  // namespace varlake
