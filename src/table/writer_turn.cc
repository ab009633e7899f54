#include "varlake/table/writer_turn.h"

#include "varlake/table/table_spec.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

/// A rollback pulls the folders from under a write, which can then fail in any way.
bool WasRolledBack(const hudi::Timeline& timeline, const std::string& time) {
  const auto now = hudi::Timeline::Load(timeline.table(), timeline.config());
  return now.ok() && now->FindWrite(time) == nullptr;
}

}  // namespace

Result<std::unique_ptr<FileLock>> LockTable(const hudi::TableLocation& table) {
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(AuxPath(table)));
  return table.storage->Lock({.own = AuxPath(table, "writer.lock"),
                              .file = table.MetaPath("lock"),
                              .lease = table.MetaPath(".locks/table_lock.json")});
}

Status CheckWritable(const Snapshot& table, bool removes_metadata_table) {
  const hudi::TableConfig& config = table.config();
  const std::string& path = table.timeline.table().base_path;
  if (config.version != 9) {
    return Status::NotImplemented(path, ": a table of version ", config.version, " can only be ",
                                  "read; upgrade it to version 9 with Java Hudi to write to it");
  }
  if (!config.populates_meta_fields) {
    return Status::NotImplemented(path, ": a table without meta fields ",
                                  "(hoodie.populate.meta.fields=false) can only be read");
  }
  if (config.has_metadata_table && !removes_metadata_table) {
    return Status::NotImplemented(
        path, " has a Hudi metadata table, which would hide Varlake's commits from other engines; ",
        "stop its other writers and give 'varlake write' --remove-metadata-table, then run them ",
        "with hoodie.metadata.enable=false");
  }
  for (const hudi::Instant& instant : table.timeline.instants()) {
    if (instant.is_completed() || (instant.action != hudi::Action::kClustering &&
                                   instant.action != hudi::Action::kReplaceCommit)) {
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const bool is_ours, hudi::WasBegunByVarlake(table.timeline, instant));
    if (is_ours) continue;
    return Status::Invalid(path, ": another engine is replacing file groups (instant ",
                           instant.time,
                           "), which would lose updates to them; write when it has finished");
  }
  return Status::OK();
}

Status RollBackAbandonedWrites(const hudi::Timeline& timeline) {
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.is_completed()) continue;
    ARROW_ASSIGN_OR_RAISE(const bool is_ours, hudi::WasBegunByVarlake(timeline, instant));
    if (!is_ours) continue;
    ARROW_UNUSED(timeline.table().storage->RemoveTree(AttemptsPath(timeline.table())));
    ARROW_RETURN_NOT_OK(hudi::RollBack(timeline, instant));
  }
  return Status::OK();
}

std::string AttemptsPath(const hudi::TableLocation& table, std::string_view name) {
  return AuxPath(table, JoinPath("attempts", name));
}

Result<std::string> RunTransaction(const hudi::Timeline& timeline, hudi::TransactionOptions options,
                                   hudi::CommitMetadata metadata,
                                   const std::function<Status(hudi::Transaction&)>& write,
                                   const Ledger* ledger) {
  Ledger unchanged;
  if (ledger == nullptr) {
    ARROW_ASSIGN_OR_RAISE(unchanged, Ledger::Read(timeline));
    ledger = &unchanged;
  }
  ARROW_ASSIGN_OR_RAISE(const auto transaction,
                        hudi::Transaction::Begin(timeline, std::move(options)));
  Status status = CatchExceptions([&] { return write(*transaction); });
  if (status.ok()) status = ledger->StoreIn(metadata, timeline.table());
  if (status.ok()) status = transaction->Commit(std::move(metadata)).status();
  if (status.ok()) return transaction->instant_time();
  if (hudi::IsCommitOutcomeUnknown(status)) return status;
  if (!status.IsCancelled() && WasRolledBack(timeline, transaction->instant_time())) {
    status = AsOvertaken(WithContext(status, "another writer rolled this write back"));
  }
  // Readers ignore whatever this fails to remove, and the next writer tries again.
  ARROW_UNUSED(transaction->Abort());
  return status;
}

}  // namespace varlake
