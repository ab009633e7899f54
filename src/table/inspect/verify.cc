#include <fmt/format.h>

#include "varlake/inspect.h"
#include "varlake/table/inspect/file_check.h"
#include "varlake/table/inspect/row_check.h"
#include "varlake/table/inspect/table_pins.h"
#include "varlake/table/ledger/input_positions.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/table/ledger/tombstones.h"
#include "varlake/table/stored_options.h"
#include "varlake/util/not_found.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

using Check = Findings::Check;

std::vector<std::string> PathsOf(const std::vector<hudi::FileSlice>& slices) {
  std::vector<std::string> paths;
  for (const hudi::FileSlice& slice : slices) {
    if (slice.base_file) paths.push_back(slice.base_file->path);
    for (const hudi::DataFile& log : slice.log_files) paths.push_back(log.path);
  }
  return paths;
}

/// Varlake's readers may take the files from a cache, and other engines list them.
Status CheckAllReadersAgree(const Snapshot& table) {
  ARROW_ASSIGN_OR_RAISE(const auto listed, hudi::ListFileSlices(table.timeline));
  if (PathsOf(listed) == PathsOf(table.slices)) return Status::OK();
  return Status::Invalid(table.timeline.table().base_path, ": the cached list of current files ",
                         "differs from what the folders hold");
}

Status CheckLedgerFiles(const Snapshot& table) {
  ARROW_RETURN_NOT_OK(CheckTombstones(table));
  ARROW_ASSIGN_OR_RAISE(const Ledger ledger, Ledger::Read(table.timeline));
  return InputPositions::Load(table.timeline.table(), ledger.positions).status();
}

/// A writer removes the files that its ledger no longer names. So a failure counts only if the
/// ledger is still the latest, and otherwise the newer one is checked.
Status CheckLedger(std::shared_ptr<const Snapshot> table, Findings& findings) {
  constexpr int kMostAttempts = 5;
  for (int attempt = 1;; ++attempt) {
    Status status = CheckLedgerFiles(*table);
    if (status.ok()) return status;
    ARROW_ASSIGN_OR_RAISE(hudi::Timeline now,
                          hudi::Timeline::Load(table->timeline.table(), table->config()));
    ARROW_ASSIGN_OR_RAISE(const Ledger latest, Ledger::Read(now));
    const Result<Ledger> checked = Ledger::Read(table->timeline);
    if (checked.ok() && *checked == latest) return status;
    if (attempt == kMostAttempts) {
      findings.Warn("tombstones and positions were not checked, as a writer kept changing them: " +
                    status.message());
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(table, Snapshot::Of(std::move(now)));
  }
}

/// Each step needs those before it only as far as it cannot be made without them.
Status CheckTable(const hudi::TableLocation& location, hudi::TableConfig config,
                  const VerifyOptions& options, Findings& findings, VerifyReport& report) {
  findings.Passes(Check::kFile, LoadOptions(location).status());
  findings.Passes(Check::kFile, TablePins::Load(location).status());
  const auto groups = hudi::ListFileGroups(location);
  findings.Passes(Check::kFile, groups.status());

  ARROW_ASSIGN_OR_RAISE(const auto active, hudi::Timeline::Load(location, std::move(config)));
  const auto whole = active.WithArchive();
  if (!findings.Passes(Check::kTimeline, whole.status())) return Status::OK();
  report.instants = std::ssize(whole->instants());
  const CommitRecord record = CommitRecord::Read(*whole, findings);
  // What a commit that cannot be read has replaced or written is anyone's guess.
  if (findings.has_failed(Check::kTimeline)) return Status::OK();

  const int threads = ThreadCount(options.write.resources.threads);
  findings.Passes(Check::kTimeline,
                  CheckNamedFiles(*whole, record, threads, findings).Value(&report.files));
  if (!groups.ok()) return Status::OK();
  findings.Passes(Check::kTimeline, CheckListedFiles(*whole, record, *groups, findings));

  const bool has_failed =
      findings.has_failed(Check::kTimeline) || findings.has_failed(Check::kFile);
  const auto table = Snapshot::Of(active);
  if (!table.ok()) {
    if (!has_failed) findings.Passes(Check::kTimeline, table.status());
    return Status::OK();
  }
  if (!has_failed) findings.Passes(Check::kFile, CheckAllReadersAgree(**table));
  findings.Passes(Check::kFile, CheckLedger(*table, findings));
  return CheckRows(*table, record, options, findings, report);
}

}  // namespace

Result<VerifyReport> Verify(const std::string& table, const VerifyOptions& options) {
  if (table.empty()) return UsageError("the table's path is empty");
  if (options.partial && options.against.empty()) return UsageError("--partial needs --against");
  ARROW_ASSIGN_OR_RAISE(auto storage, StorageFor(table));
  ARROW_ASSIGN_OR_RAISE(const auto entry, storage->Stat(table));
  if (!entry || !entry->is_folder) return NotFound(table, ": no such table");
  const hudi::TableLocation location{std::move(storage), table};
  auto config = hudi::LoadTableConfig(location);
  if (config.status().IsNotImplemented()) return config.status();
  if (config.ok() && !*config) return NotFound(table, ": no such table");

  VerifyReport report;
  Findings findings;
  if (findings.Passes(Check::kTimeline, config.status())) {
    ARROW_RETURN_NOT_OK(CheckTable(location, std::move(**config), options, findings, report));
  }
  ARROW_RETURN_NOT_OK(findings.status());
  findings.MoveTo(report);
  return report;
}

}  // namespace varlake
