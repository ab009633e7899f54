#include "varlake/table/upkeep/upkeep.h"

#include <algorithm>

#include "varlake/table/caches/slice_list.h"
#include "varlake/table/caches/stored_keys.h"
#include "varlake/table/inspect/missing_paths.h"
#include "varlake/table/inspect/table_pins.h"
#include "varlake/table/ledger/tombstones.h"
#include "varlake/table/stored_options.h"
#include "varlake/table/upkeep/archiving.h"
#include "varlake/table/upkeep/clean.h"
#include "varlake/table/upkeep/cluster.h"
#include "varlake/table/upkeep/compact.h"
#include "varlake/table/upkeep/rewriting.h"
#include "varlake/table/upkeep_settings.h"
#include "varlake/table/write/file_sizing.h"
#include "varlake/table/writer_turn.h"
#include "varlake/util/not_found.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

/// Smaller logs cost a scan next to nothing, however small their base file is.
constexpr int64_t kNegligibleLogBytes = int64_t{4} << 20;

bool IsCompactionDue(const hudi::FileSlice& slice, const UpkeepSettings& settings) {
  const int64_t log_bytes = LogBytes(slice);
  return std::ssize(slice.log_files) >= settings.compact_logs ||
         (log_bytes > kNegligibleLogBytes &&
          log_bytes / settings.compact_percent >= BaseBytes(slice) / 100);
}

/// Cleaning lists all files. So in a table with many, it follows only the first write in each
/// hundredth of the retention, or one after an interrupted clean.
bool IsCleaningDue(const hudi::Timeline& timeline, const Retention& retention,
                   std::string_view time_before) {
  const auto period =
      std::chrono::milliseconds(retention.time.value_or(std::chrono::seconds(0))) / 100;
  const auto before = hudi::ParseInstantTime(time_before, timeline.config().time_zone);
  const auto is_pending_clean = [](const hudi::Instant& instant) {
    return instant.action == hudi::Action::kClean && !instant.is_completed();
  };
  return period.count() == 0 || !before.ok() ||
         before->time_since_epoch() / period != hudi::SystemTime().time_since_epoch() / period ||
         std::ranges::any_of(timeline.instants(), is_pending_clean);
}

/// A table that is being looked after. All but Open() and a dry run need the writers' lock.
class Upkeep {
 public:
  static Result<Upkeep> Open(const hudi::TableLocation& location, const UpkeepOptions& options) {
    ARROW_RETURN_NOT_OK(CheckUpkeepOptions(options));
    Upkeep upkeep;
    ARROW_RETURN_NOT_OK(upkeep.Load(location));
    ARROW_ASSIGN_OR_RAISE(const auto remembered, LoadOptions(location));
    // Released Java Hudi could no longer read its own table, were that shredded unasked.
    upkeep.remembered_ =
        remembered.value_or(WriteOptions{.documents = {.shredding = {"unmarked"}}});
    upkeep.settings_ = UpkeepSettings::Resolve(options, upkeep.remembered_.upkeep);
    return upkeep;
  }

  /// Waits for the lock, keeps it, and clears away what a dead writer left.
  Status TakeTurn() {
    ARROW_ASSIGN_OR_RAISE(lock_, LockTable(location()));
    ARROW_RETURN_NOT_OK(Reload());
    if (std::ranges::all_of(timeline().instants(), &hudi::Instant::is_completed))
      return Status::OK();
    ARROW_RETURN_NOT_OK(RollBackAbandonedWrites(timeline()));
    return Reload();
  }

  Result<RewriteSummary> Compact(const RewriteOptions& options, const Coordinator* coordinator) {
    ARROW_ASSIGN_OR_RAISE(const Layouts forced, LayoutsFor(options));
    const auto wanted = [&](const hudi::FileSlice& slice) -> Result<bool> {
      if (!slice.log_files.empty()) return true;
      if (options.shredding.empty()) return LacksPins(*table_, slice, forced);
      ARROW_ASSIGN_OR_RAISE(const bool same, HasLayouts(table_, slice, forced, options.resources));
      return !same;
    };
    return SavingSlices(CompactSlices(table_, wanted, forced, options, coordinator));
  }

  /// The coordinator holds the lock.
  Status CompactInto(hudi::Transaction& part, const std::vector<hudi::FileSlice>& slices,
                     const RewriteOptions& options) const {
    ARROW_ASSIGN_OR_RAISE(const Layouts forced, LayoutsFor(options));
    return WriteCompacted(part, table_, slices, forced, options);
  }

  Status CompactIfDue(const RewriteOptions& options, const Coordinator* coordinator) {
    const auto is_due = [&](const hudi::FileSlice& slice) {
      return IsCompactionDue(slice, settings_);
    };
    if (!settings_.compact || std::ranges::none_of(table_->slices, is_due)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const Layouts forced, LayoutsFor(options));
    ARROW_RETURN_NOT_OK(CompactSlices(table_, is_due, forced, options, coordinator));
    // The write that made this due keeps its changes, so that a consumer gets a chance at them.
    settings_.retention.commits = settings_.retention.commits.value_or(1) + 1;
    return Reload();
  }

  Result<RewriteSummary> Cluster(const std::string& by, const RewriteOptions& options) {
    ARROW_ASSIGN_OR_RAISE(const Layouts forced, LayoutsFor(options));
    const int64_t file_bytes = remembered_.file_bytes.value_or(kDefaultFileBytes);
    ARROW_ASSIGN_OR_RAISE(const auto keys, ParseSelect(by, *table_->schema));
    const std::vector<std::string> warnings = WarnOfMissingPaths(table_, keys);
    ARROW_ASSIGN_OR_RAISE(RewriteSummary summary,
                          SavingSlices(ClusterSlices(table_, by, file_bytes, forced, options)));
    summary.warnings.insert(summary.warnings.end(), warnings.begin(), warnings.end());
    return summary;
  }

  Result<CleanSummary> Clean(bool dry_run) {
    if (!dry_run) {
      ARROW_ASSIGN_OR_RAISE(const bool finished_one, FinishPendingCleans(*table_));
      if (finished_one) ARROW_RETURN_NOT_OK(Reload());
    }
    ARROW_ASSIGN_OR_RAISE(const std::vector<UnusedFile> unused, ListUnusedFiles(*table_));
    ARROW_ASSIGN_OR_RAISE(Cleaning cleaning,
                          Cleaning::Plan(*table_, unused, settings_.retention, hudi::SystemTime()));
    CleanSummary summary{.removed = std::move(cleaning.files)};
    if (summary.removed.empty()) return summary;
    summary.retained_from = cleaning.plan.earliest_retained.time;
    if (dry_run) return summary;
    ARROW_ASSIGN_OR_RAISE(summary.instant, hudi::RunClean(timeline(), cleaning.plan));
    ARROW_RETURN_NOT_OK(ReloadTimeline());
    return summary;
  }

  Status CleanIfDue(std::string_view time_before) {
    if (!settings_.clean) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const bool is_long, HasLongHistory(timeline()));
    if (is_long && !IsCleaningDue(timeline(), settings_.retention, time_before))
      return Status::OK();
    return Clean(/*dry_run=*/false).status();
  }

  /// Writes drop tombstones as their files merge or age. This takes all that are due.
  Status ExpireTombstones() {
    ARROW_ASSIGN_OR_RAISE(Ledger ledger, Ledger::Read(timeline()));
    ARROW_ASSIGN_OR_RAISE(const auto tombstones, Tombstones::Open(*table_, ledger.tombstones,
                                                                  settings_.tombstone_retention));
    if (tombstones.has_expired()) {
      hudi::CommitMetadata metadata;
      ARROW_ASSIGN_OR_RAISE(metadata.schema, timeline().ReadAvroSchema());
      const auto merge = [&](hudi::Transaction& transaction) {
        return tombstones.Merged(transaction.instant_time(), {}).Value(&ledger.tombstones);
      };
      ARROW_RETURN_NOT_OK(RunTransaction(timeline(),
                                         {.action = WriteAction(*table_), .operation = "DELETE"},
                                         std::move(metadata), merge, &ledger));
      ARROW_RETURN_NOT_OK(Reload());
    }
    ledger.RemoveOtherFiles(location());
    return Status::OK();
  }

  Result<int64_t> Archive() {
    if (!settings_.archive) return 0;
    ARROW_ASSIGN_OR_RAISE(const int64_t moved, ArchiveIfDue(*table_, settings_.active_commits));
    if (moved != 0) ARROW_RETURN_NOT_OK(ReloadTimeline());
    return moved;
  }

  Status SaveSlices() {
    PruneCaches(*table_);
    return SaveSliceList(timeline(), table_->slices);
  }

  const hudi::Timeline& timeline() const { return table_->timeline; }

 private:
  hudi::TableLocation location() const { return timeline().table(); }

  Status Load(const hudi::TableLocation& location) {
    ARROW_ASSIGN_OR_RAISE(auto table, Snapshot::Open(location));
    if (table == nullptr) return NotFound(location.base_path, ": no such table");
    table_ = std::move(table);
    return CheckWritable(*table_);
  }

  Status Reload() { return Load(location()); }

  /// After what leaves the slices as they are.
  Status ReloadTimeline() {
    ARROW_ASSIGN_OR_RAISE(auto now, hudi::Timeline::Load(location(), table_->config()));
    const auto is_new_write = [&](const hudi::Instant& instant) {
      const hudi::Instant* known = timeline().FindWrite(instant.time);
      return instant.is_write() && (known == nullptr || *known != instant);
    };
    // Another engine does not wait for our lock.
    if (std::ranges::any_of(now.instants(), is_new_write)) return Reload();
    table_ = std::make_shared<const Snapshot>(std::move(now), table_->schema, table_->slices);
    return Status::OK();
  }

  Result<Layouts> LayoutsFor(const RewriteOptions& options) const {
    ARROW_ASSIGN_OR_RAISE(Layouts forced,
                          LayoutsOfRun(options.shredding, remembered_, *table_->schema));
    ARROW_ASSIGN_OR_RAISE(const TablePins pins, TablePins::Load(location()));
    return pins.AddTo(std::move(forced), *table_->schema);
  }

  /// The rewrite stands even if the list cannot be saved, and readers do without it.
  Result<RewriteSummary> SavingSlices(Result<RewriteSummary> rewrite) {
    if (rewrite.ok() && !rewrite->instant.empty() && Reload().ok()) ARROW_UNUSED(SaveSlices());
    return rewrite;
  }

  std::unique_ptr<FileLock> lock_;
  std::shared_ptr<const Snapshot> table_;
  WriteOptions remembered_;
  UpkeepSettings settings_;
};

Result<CleanSummary> CleanOnce(const hudi::TableLocation& table, const CleanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(Upkeep upkeep,
                        Upkeep::Open(table, {.retention = options.retention,
                                             .tombstone_retention = options.tombstone_retention}));
  if (!options.dry_run) ARROW_RETURN_NOT_OK(upkeep.TakeTurn());
  ARROW_ASSIGN_OR_RAISE(CleanSummary summary, upkeep.Clean(options.dry_run));
  if (summary.removed.empty()) {
    ARROW_ASSIGN_OR_RAISE(summary.retained_from, hudi::EarliestRetainedTime(upkeep.timeline()));
  }
  if (options.dry_run) return summary;
  ARROW_RETURN_NOT_OK(upkeep.ExpireTombstones());
  ARROW_ASSIGN_OR_RAISE(summary.archived_instants, upkeep.Archive());
  ARROW_RETURN_NOT_OK(upkeep.SaveSlices());
  return summary;
}

}  // namespace

Result<RewriteSummary> CompactTable(const hudi::TableLocation& table, const RewriteOptions& options,
                                    const Coordinator* coordinator) {
  return RetryIfOvertaken([&]() -> Result<RewriteSummary> {
    ARROW_ASSIGN_OR_RAISE(Upkeep upkeep, Upkeep::Open(table, {}));
    ARROW_RETURN_NOT_OK(upkeep.TakeTurn());
    return upkeep.Compact(WithinMemoryLimit(options), coordinator);
  });
}

Status CompactInto(hudi::Transaction& part, const hudi::TableLocation& table,
                   const std::vector<hudi::FileSlice>& slices, const RewriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const Upkeep upkeep, Upkeep::Open(table, {}));
  return upkeep.CompactInto(part, slices, WithinMemoryLimit(options));
}

Result<RewriteSummary> ClusterTable(const hudi::TableLocation& table, const std::string& by,
                                    const RewriteOptions& options) {
  return RetryIfOvertaken([&]() -> Result<RewriteSummary> {
    ARROW_ASSIGN_OR_RAISE(Upkeep upkeep, Upkeep::Open(table, {}));
    ARROW_RETURN_NOT_OK(upkeep.TakeTurn());
    return upkeep.Cluster(by, WithinMemoryLimit(options));
  });
}

Result<CleanSummary> CleanTable(const hudi::TableLocation& table, const CleanOptions& options) {
  return RetryIfOvertaken([&] { return CleanOnce(table, options); });
}

std::vector<std::string> RunDueUpkeep(const hudi::TableLocation& table,
                                      std::string_view time_before, const UpkeepOptions& options,
                                      const std::vector<std::string>& shredding,
                                      const Resources& resources, const Coordinator* coordinator) {
  std::vector<std::string> warnings;
  std::optional<Upkeep> upkeep;
  // One service that keeps failing must not hold up the others. They start from a fresh look.
  const auto attempt = [&](const std::string& what, const std::function<Status(Upkeep&)>& step) {
    const Status status = CatchExceptions([&] {
      if (upkeep) return step(*upkeep);
      ARROW_ASSIGN_OR_RAISE(Upkeep opened, Upkeep::Open(table, options));
      return step(upkeep.emplace(std::move(opened)));
    });
    if (status.ok()) return;
    warnings.push_back("the write is committed, but " + what + " failed: " + status.message());
    upkeep.reset();
  };
  attempt("compaction", [&](Upkeep& open) {
    return open.CompactIfDue(WithinMemoryLimit({.shredding = shredding, .resources = resources}),
                             coordinator);
  });
  attempt("cleaning", [&](Upkeep& open) { return open.CleanIfDue(time_before); });
  attempt("archiving", [](Upkeep& open) { return open.Archive().status(); });
  attempt("saving the list of files", &Upkeep::SaveSlices);
  return warnings;
}

Result<RewriteSummary> Compact(const std::string& table, const RewriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  return CompactTable(location, options);
}

Result<RewriteSummary> Cluster(const std::string& table, const std::string& by,
                               const RewriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  return ClusterTable(location, by, options);
}

Result<CleanSummary> Clean(const std::string& table, const CleanOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  return CleanTable(location, options);
}

}  // namespace varlake
