#include "varlake/table/writer_turn.h"

#include "varlake/table/table_spec.h"
#include "varlake/util/parallel.h"

namespace varlake {

Result<std::unique_ptr<FileLock>> LockTable(const hudi::TableLocation& table) {
  ARROW_RETURN_NOT_OK(table.storage->CreateFolders(AuxPath(table)));
  return table.storage->Lock(AuxPath(table, "writer.lock"));
}

Status CheckWritable(const Snapshot& table) {
  const hudi::TableConfig& config = table.config();
  const std::string& path = table.timeline.table().base_path;
  if (config.has_metadata_table) {
    return Status::NotImplemented(
        path, " has a Hudi metadata table, which would hide Varlake's commits from other engines; ",
        "run its other writers with hoodie.metadata.enable=false, which removes it");
  }
  if (config.version != 9 || config.type != hudi::TableType::kMergeOnRead ||
      config.cdc != hudi::CdcMode::kOff || !config.populates_meta_fields) {
    return Status::NotImplemented(path, ": Varlake writes only merge-on-read tables of version 9, ",
                                  "with meta fields and without change data capture");
  }
  for (const hudi::Instant& instant : table.timeline.instants()) {
    if (instant.is_completed() || (instant.action != hudi::Action::kClustering &&
                                   instant.action != hudi::Action::kReplaceCommit)) {
      continue;
    }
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
    if (is_ours) ARROW_RETURN_NOT_OK(hudi::RollBack(timeline, instant));
  }
  return Status::OK();
}

Result<std::string> RunTransaction(const hudi::Timeline& timeline, hudi::TransactionOptions options,
                                   hudi::CommitMetadata metadata,
                                   const std::function<Status(hudi::Transaction&)>& write) {
  ARROW_ASSIGN_OR_RAISE(const auto transaction,
                        hudi::Transaction::Begin(timeline, std::move(options)));
  Status status = CatchExceptions([&] { return write(*transaction); });
  if (status.ok()) status = transaction->Commit(std::move(metadata)).status();
  if (status.ok()) return transaction->instant_time();
  // Readers ignore whatever this fails to remove, and the next writer tries again.
  if (!hudi::IsCommitOutcomeUnknown(status)) ARROW_UNUSED(transaction->Abort());
  return status;
}

}  // namespace varlake
