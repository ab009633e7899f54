#include "varlake/table/write/write_commit.h"

#include <arrow/type.h>

#include <algorithm>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/caches/superseded_rows.h"
#include "varlake/table/spread/coordinator.h"
#include "varlake/table/upkeep/upkeep.h"
#include "varlake/table/upkeep_settings.h"
#include "varlake/table/write/commit_files.h"
#include "varlake/table/writer_turn.h"

namespace varlake {
namespace {

Result<bool> ChangesColumns(const Snapshot& table, const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(const std::string ours, hudi::ArrowToAvroSchema(schema, "table"));
  ARROW_ASSIGN_OR_RAISE(const std::string stored,
                        hudi::ArrowToAvroSchema(*hudi::WithoutMetaColumns(*table.schema), "table"));
  return ours != stored;
}

/// The table's own text is kept where it can be: it may have names, defaults and enums that Arrow
/// has no place for.
Result<std::string> AvroSchemaFor(const Snapshot& table, const arrow::Schema& schema,
                                  bool changes_columns) {
  if (!changes_columns) {
    ARROW_ASSIGN_OR_RAISE(std::string stored, table.timeline.ReadAvroSchema());
    if (stored.find(hudi::kCommitTimeColumn) == std::string::npos) return stored;
  }
  return hudi::ArrowToAvroSchema(schema, table.config().name);
}

hudi::TransactionOptions TransactionFor(const WriteTarget& target) {
  const hudi::Action action = WriteAction(*target.table);
  const WriteOperation operation = target.options.operation;
  if (operation == WriteOperation::kOverwrite) {
    return {.action = hudi::Action::kReplaceCommit, .operation = "INSERT_OVERWRITE_TABLE"};
  }
  if (operation == WriteOperation::kDelete) return {.action = action, .operation = "DELETE"};
  const bool upserts = operation == WriteOperation::kUpsert && !target.spec.key.empty();
  return {.action = action, .operation = upserts ? "UPSERT" : "INSERT"};
}

bool ChangesRows(const Routing& routing) {
  return std::ranges::any_of(routing.edits, &SliceEdit::changes_rows) ||
         std::ranges::any_of(routing.destination_of_row, [](int32_t to) { return to >= 0; });
}

/// Lets readers merge the new logs by position. Without the notes they merge by key.
void NoteSupersededRows(const Snapshot& table, const std::string& instant,
                        std::vector<SliceEdit> edits) {
  std::vector<std::vector<int64_t>> positions(edits.size());
  for (size_t i = 0; i < edits.size(); ++i) {
    if (GetsLog(table, edits[i])) positions[i] = std::move(edits[i].superseded);
  }
  ARROW_UNUSED(SupersededRows::Save(table, instant, positions));
}

}  // namespace

Result<TableChange> TableChange::To(const WriteTarget& target, const Snapshot& table) {
  TableChange change{.schema = hudi::WithoutMetaColumns(*table.schema)};
  ARROW_ASSIGN_OR_RAISE(change.ledger, Ledger::Read(table.timeline));
  const bool overwrites = target.options.operation == WriteOperation::kOverwrite;
  const auto settings = UpkeepSettings::Resolve(target.options.upkeep, target.spec.options.upkeep);
  ARROW_ASSIGN_OR_RAISE(change.tombstones,
                        Tombstones::Open(table, overwrites ? "" : change.ledger.tombstones,
                                         settings.tombstone_retention));
  return change;
}

Status CommitChange(const WriteTarget& target, TableChange change, WriteSummary& summary) {
  const Snapshot& table = *target.table;
  hudi::CommitMetadata metadata;
  const bool overwrites = target.options.operation == WriteOperation::kOverwrite;
  if (overwrites) {
    for (const hudi::FileSlice& slice : table.slices) {
      metadata.replaced_file_ids[slice.partition].push_back(slice.file_id);
    }
  }
  ARROW_ASSIGN_OR_RAISE(const bool changes_columns, ChangesColumns(table, *change.schema));
  const bool evolves = changes_columns && target.stored_schema() != nullptr;
  Ledger& ledger = change.ledger;
  // Positions alone must not make the first commit, whose rows decide the columns' types.
  const bool records_positions = change.resumption != nullptr && target.stored_schema() != nullptr;
  const bool changes_ledger = records_positions || !change.routing.tombstones.empty() ||
                              (overwrites && !ledger.tombstones.empty());
  if (!evolves && !changes_ledger && metadata.replaced_file_ids.empty() &&
      !ChangesRows(change.routing)) {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const std::string avro_schema,
                        AvroSchemaFor(table, *change.schema, changes_columns));
  metadata.schema = avro_schema;
  const auto write = [&](hudi::Transaction& transaction) {
    ARROW_ASSIGN_OR_RAISE(ledger.tombstones, change.tombstones.With(change.routing.tombstones,
                                                                    transaction.instant_time(),
                                                                    target.options.resources));
    if (change.resumption != nullptr) {
      ARROW_ASSIGN_OR_RAISE(ledger.positions, change.resumption->Store(transaction.instant_time()));
    }
    if (target.coordinator != nullptr) {
      return target.coordinator->WriteFiles(target, avro_schema, change, transaction);
    }
    return WriteCommitFiles(target, avro_schema, change, transaction);
  };
  ARROW_ASSIGN_OR_RAISE(summary.instant, RunTransaction(table.timeline, TransactionFor(target),
                                                        std::move(metadata), write, &ledger));
  NoteSupersededRows(table, summary.instant, std::move(change.routing.edits));
  ledger.RemoveOtherFiles(target.location);
  return Status::OK();
}

void RunUpkeepAfterWrite(const WriteTarget& target, WriteSummary& summary) {
  if (summary.instant.empty()) return;
  const WriteOptions& options = target.options;
  const std::vector<const hudi::Instant*> before = target.table->timeline.CommittedWrites();
  for (std::string& warning :
       RunDueUpkeep(target.location, before.empty() ? "" : before.back()->time, options.upkeep,
                    options.documents.shredding, options.resources, target.coordinator)) {
    summary.warnings.push_back(std::move(warning));
  }
}

}  // namespace varlake
