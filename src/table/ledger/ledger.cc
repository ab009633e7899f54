#include "varlake/table/ledger/ledger.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "varlake/hudi/archive.h"
#include "varlake/hudi/text.h"
#include "varlake/storage/leftover.h"
#include "varlake/table/caches/cache_files.h"
#include "varlake/table/table_spec.h"

namespace varlake {
namespace {

constexpr const char* kVersionKey = "varlake.ledger";
constexpr const char* kTombstonesKey = "varlake.tombstones";
constexpr const char* kPositionsKey = "varlake.positions";
constexpr const char* kUnansweredKey = "varlake.unanswered-deletes";
constexpr const char* kVersion = "1";

/// An empty file, there before the first ledger with content. It spares other tables a search of
/// their archive.
constexpr const char* kInUse = "in-use";

Result<Ledger> ReadArchivedLedger(const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto in_use,
                        timeline.table().storage->Stat(LedgerPath(timeline.table(), kInUse)));
  if (!in_use) return Ledger();
  ARROW_ASSIGN_OR_RAISE(const auto archive, hudi::ReadArchive(timeline.table(), timeline.config(),
                                                              hudi::ArchiveContent::kMetadata));
  for (const hudi::ArchivedInstant& archived : std::views::reverse(archive)) {
    if (!archived.instant.is_write()) continue;
    ARROW_ASSIGN_OR_RAISE(const auto commit, hudi::ParseCommitMetadata(archived.metadata));
    ARROW_ASSIGN_OR_RAISE(auto ledger, Ledger::Of(commit));
    if (ledger) return *std::move(ledger);
  }
  return Ledger();
}

}  // namespace

Result<Ledger> Ledger::Read(const hudi::Timeline& timeline) {
  const std::vector<const hudi::Instant*> writes = timeline.CommittedWrites();
  for (const hudi::Instant* write : std::views::reverse(writes)) {
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit, timeline.ReadCommit(*write));
    ARROW_ASSIGN_OR_RAISE(auto ledger, WithContext(Of(commit), timeline.PathOf(*write)));
    if (ledger) return *std::move(ledger);
  }
  return ReadArchivedLedger(timeline);
}

Result<std::optional<Ledger>> Ledger::Of(const hudi::CommitMetadata& commit) {
  const auto value_of = [&](const char* key) {
    const auto found = commit.extra.find(key);
    return found != commit.extra.end() ? found->second : "";
  };
  const std::string version = value_of(kVersionKey);
  if (version.empty()) return std::nullopt;
  if (version != kVersion) {
    return Status::NotImplemented("its ledger has version ", Quoted(version),
                                  "; changing this table needs a newer Varlake");
  }
  return Ledger{.tombstones = value_of(kTombstonesKey),
                .positions = value_of(kPositionsKey),
                .unanswered_deletes = value_of(kUnansweredKey)};
}

Status Ledger::StoreIn(hudi::CommitMetadata& commit, const hudi::TableLocation& table) const {
  commit.extra[kVersionKey] = kVersion;
  if (*this == Ledger()) return Status::OK();
  if (!tombstones.empty()) commit.extra[kTombstonesKey] = tombstones;
  if (!positions.empty()) commit.extra[kPositionsKey] = positions;
  if (!unanswered_deletes.empty()) commit.extra[kUnansweredKey] = unanswered_deletes;
  ARROW_ASSIGN_OR_RAISE(const auto in_use, table.storage->Stat(LedgerPath(table, kInUse)));
  if (in_use) return Status::OK();
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(LedgerPath(table)));
  return table.storage->Publish(LedgerPath(table, kInUse), "");
}

void Ledger::RemoveOtherFiles(const hudi::TableLocation& table) const {
  std::set<std::string> named = {kInUse};
  for (const std::string* lines : {&tombstones, &positions}) {
    for (const std::string_view line : hudi::Split(*lines, '\n')) {
      named.emplace(line.substr(0, line.find(' ')));
    }
  }
  KeepOnly(*table.storage, LedgerPath(table), named);
}

std::string LedgerPath(const hudi::TableLocation& table, std::string_view name) {
  return AuxPath(table, JoinPath("ledger", name));
}

Result<std::string> PrepareLedgerFile(const hudi::TableLocation& table, std::string_view name) {
  std::string path = LedgerPath(table, name);
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(LedgerPath(table)));
  // A write that was rolled back may have had the same instant.
  ARROW_RETURN_NOT_OK(RemoveLeftover(*table.storage, path));
  return path;
}

bool IsLedgerFileName(std::string_view name, std::string_view extension) {
  return name.ends_with(extension) &&
         hudi::IsDigits(name.substr(0, name.size() - extension.size()));
}

}  // namespace varlake
