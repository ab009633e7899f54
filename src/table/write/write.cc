#include "varlake/table/write/write.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "varlake/expr/expression.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/foreign_spec.h"
#include "varlake/table/inspect/missing_paths.h"
#include "varlake/table/spread/coordinator.h"
#include "varlake/table/write/early_encoder.h"
#include "varlake/table/write/matching_rows.h"
#include "varlake/table/write/unchanged_values.h"
#include "varlake/table/write/usual_types.h"
#include "varlake/table/write/write_commit.h"
#include "varlake/table/write/write_input.h"
#include "varlake/table/write/write_parts.h"
#include "varlake/table/writer_turn.h"
#include "varlake/util/not_found.h"

namespace varlake {
namespace {

/// Rounding a stored ordering value would let an older row beat it.
Status CheckOrderingStaysExact(const WriteTarget& target, const arrow::Schema& schema) {
  if (target.stored_schema() == nullptr) return Status::OK();
  for (const size_t index : target.spec.ordering) {
    const PathColumn& column = target.spec.columns[index];
    if (column.FieldIn(*target.stored_schema())->type()->id() != arrow::Type::INT64 ||
        column.FieldIn(schema)->type()->id() != arrow::Type::DOUBLE) {
      continue;
    }
    const std::string inexact = fmt::format(
        "not ({0} between -{1} and {1})",
        column.path.size() > 1 && column.declared ? column.name : '`' + column.name + '`',
        int64_t{1} << 53);
    ARROW_ASSIGN_OR_RAISE(
        const Routing found,
        RouteDeletes(target.table, inexact, /*leaves_tombstones=*/false, target.options.resources));
    if (std::ranges::none_of(found.edits, &SliceEdit::changes_rows)) continue;
    return Status::Invalid(column.Describe(), " cannot widen from bigint to double, as the table ",
                           "has values above 2^53; give it as an integer");
  }
  return Status::OK();
}

int64_t CountRead(const StagedInput& staged) {
  return staged.num_rows + staged.rejected + staged.skipped;
}

const std::vector<std::string>& NamesOf(const WriteInput& input, const InputPart& part) {
  return part.coordinator != nullptr ? part.coordinator->part_names() : input.reader->names();
}

WriteSummary Summarise(const WriteTarget& target, const StagedInput& staged,
                       const arrow::Schema& schema, const Routing& routing) {
  WriteSummary summary = routing.counts;
  summary.warnings = staged.warnings;
  for (const size_t index : target.spec.ordering) {
    const PathColumn& column = target.spec.columns[index];
    auto warning = staged.seen[index].Warning(column, *column.FieldIn(schema)->type());
    if (warning) summary.warnings.push_back(*std::move(warning));
  }
  for (const PathColumn& column : target.spec.columns) {
    if (column.declared || target.stored_schema() == nullptr) continue;
    if (column.FieldIn(*target.stored_schema())->type()->id() != arrow::Type::INT64 ||
        column.FieldIn(schema)->type()->id() != arrow::Type::STRING) {
      continue;
    }
    summary.warnings.push_back(fmt::format(
        "{} is no longer always an integer, so its column is now a string", column.Describe()));
  }
  if (routing.escaped_keys != 0) {
    summary.warnings.push_back(fmt::format(
        "keys that Hudi's spelling would confuse with others were escaped, as a Java writer "
        "would not do: {}",
        routing.escaped_keys));
  }
  if (target.options.operation == WriteOperation::kInsert && summary.skipped != 0) {
    summary.warnings.push_back(fmt::format(
        "rows whose keys the table has were not inserted; an upsert would apply them: {}",
        summary.skipped));
  }
  summary.read = CountRead(staged);
  summary.rejected = staged.rejected;
  summary.skipped += staged.skipped;
  summary.stale += summary.skipped;
  summary.input_bytes = staged.text_bytes;
  return summary;
}

/// A delete changes no column, unless its tombstones are in types that the table has yet to get.
Result<std::shared_ptr<arrow::Schema>> SchemaAfterDelete(const WriteTarget& target,
                                                         const Snapshot& widened,
                                                         const Routing& routing) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector before,
                        OrderingFields(*target.table, OrderedAs::kWriter));
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector after,
                        OrderingFields(widened, OrderedAs::kWriter));
  const bool needs_types =
      target.stored_schema() == nullptr || OrderingLayout::Of(before) != OrderingLayout::Of(after);
  const bool widens = needs_types && !routing.tombstones.empty();
  return hudi::WithoutMetaColumns(widens ? *widened.schema : *target.table->schema);
}

/// A replayed delete changes no row, but the next write must know of it when its tombstone comes.
Result<std::string> CommitLedger(const Snapshot& table, const Ledger& ledger) {
  hudi::CommitMetadata metadata;
  ARROW_ASSIGN_OR_RAISE(metadata.schema, table.timeline.ReadAvroSchema());
  const auto no_files = [](hudi::Transaction& /*transaction*/) { return Status::OK(); };
  return RunTransaction(table.timeline, {.action = WriteAction(table), .operation = "UPSERT"},
                        std::move(metadata), no_files, &ledger);
}

/// With the lock held. `schema` is the table's once it has taken the input.
Result<WriteSummary> Apply(const WriteTarget& target, StagedInput& staged,
                           const std::shared_ptr<arrow::Schema>& schema,
                           const DocumentReader& reader, Resumption* resumption) {
  const WriteOptions& options = target.options;
  const RowSource source(staged, target.spec, target.table->config(), schema, options.operation);
  // Stored keys and ordering values are compared in the types that the input has given them.
  const auto widened = std::make_shared<Snapshot>(*target.table);
  widened->schema = hudi::WithMetaColumns(*schema);
  ARROW_RETURN_NOT_OK(FillUnchangedValues(staged, source, widened, options));
  ARROW_ASSIGN_OR_RAISE(TableChange change, TableChange::To(target, *widened));
  ARROW_ASSIGN_OR_RAISE(change.routing,
                        RouteRows(source, widened, change.tombstones, options.resources));

  WriteSummary summary = Summarise(target, staged, *schema, change.routing);
  if (resumption != nullptr && (summary.read != 0 || resumption->has_changes())) {
    ARROW_RETURN_NOT_OK(resumption->Advance(change.ledger.positions, reader.cursors()));
    change.resumption = resumption;
  }
  if (options.operation == WriteOperation::kOverwrite) {
    ARROW_ASSIGN_OR_RAISE(summary.replaced, CountRows(target.table, options.resources));
  }
  if (options.operation == WriteOperation::kDelete) {
    ARROW_ASSIGN_OR_RAISE(change.schema, SchemaAfterDelete(target, *widened, change.routing));
    change.routing.destination_of_row.clear();
  } else {
    change.chunks = staged.ToWrite([&](const StagedChunk& chunk) { return source.Load(chunk); });
  }
  if (!staged.early.runs.empty() &&
      target.table->config().base_format == hudi::BaseFormat::kParquet) {
    change.early = staged.early;
    change.without_documents = staged.ToWrite(
        [&](const StagedChunk& chunk) { return source.LoadWithoutDocuments(chunk); });
  }
  Ledger ledger = change.ledger;
  if (reader.options().format == InputFormat::kDebezium) {
    change.ledger.unanswered_deletes = reader.UnansweredDeletes();
  }
  const bool changes_ledger = std::exchange(ledger, change.ledger) != change.ledger;
  ARROW_RETURN_NOT_OK(CommitChange(target, std::move(change), summary));
  if (changes_ledger && summary.instant.empty() && target.stored_schema() != nullptr) {
    ARROW_ASSIGN_OR_RAISE(summary.instant, CommitLedger(*target.table, ledger));
  }
  return summary;
}

Result<std::vector<std::string>> WarningsOfFilter(const std::shared_ptr<const Snapshot>& table,
                                                  std::string_view where) {
  ARROW_ASSIGN_OR_RAISE(const ExpressionPtr filter, ParseFilter(where, *table->schema));
  return WarnOfMissingPaths(table, {&filter, 1});
}

Result<std::unique_ptr<StagedInput>> Stage(const WriteTarget& seen, const WriteInput& input,
                                           const InputPart& part) {
  DocumentReader& reader = *input.reader;
  ARROW_ASSIGN_OR_RAISE(const auto usual, UsualOrderingTypes(reader, seen, part));
  const auto early =
      part.coordinator == nullptr ? EarlyEncoder::For(seen, reader.options()) : nullptr;
  return StageInput(reader, seen.spec, usual != nullptr ? usual.get() : seen.stored_schema(),
                    input.options, part.limit, early.get());
}

/// Takes the lock and commits what was staged for the table as it was `seen`. Frees it on success.
Result<WriteSummary> TakeTurn(const WriteTarget& seen, const WriteInput& input,
                              const InputPart& part, std::unique_ptr<StagedInput>& staged,
                              bool& creates) {
  const hudi::TableLocation& table = seen.location;
  const WriteOptions& options = input.options;
  const std::vector<std::string>& inputs = NamesOf(input, part);
  ARROW_ASSIGN_OR_RAISE(const auto lock, LockTable(table));
  ARROW_ASSIGN_OR_RAISE(WriteTarget target, WriteTarget::Open(table, options));
  target.coordinator = part.coordinator;
  if (!target.spec.MakesSameRows(seen.spec)) {
    return Status::Invalid(table.base_path, " was created or given other columns meanwhile; ",
                           "write again");
  }
  ARROW_ASSIGN_OR_RAISE(const auto schema,
                        TableSchemaFor(target.spec, *staged, target.stored_schema(), inputs));
  ARROW_RETURN_NOT_OK(CheckOrderingStaysExact(target, *schema));
  creates |= target.table == nullptr;
  ARROW_RETURN_NOT_OK(target.Prepare(schema));
  // Both are changed to suit this state of the table, which an overtaken turn must undo.
  std::vector<StagedChunk> chunks = staged->chunks;
  auto resumption = part.resumption != nullptr ? std::optional(*part.resumption) : std::nullopt;
  Result<WriteSummary> applied = Apply(target, *staged, schema, *input.reader, part.resumption);
  if (IsOvertaken(applied.status())) {
    staged->chunks = std::move(chunks);
    if (resumption) *part.resumption = *std::move(resumption);
  }
  ARROW_ASSIGN_OR_RAISE(WriteSummary summary, std::move(applied));
  chunks.clear();
  summary.created_table = creates;
  staged.reset();
  RunUpkeepAfterWrite(target, summary);
  return summary;
}

Result<WriteSummary> TakeTurnToDelete(const hudi::TableLocation& table, const std::string& where,
                                      const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto lock, LockTable(table));
  WriteOptions own = options;
  own.operation = WriteOperation::kUpsert;
  own.documents.schema.clear();
  ARROW_ASSIGN_OR_RAISE(WriteTarget target, WriteTarget::Open(table, own));
  if (target.table == nullptr) return NotFound(table.base_path, ": no such table");
  target.options.operation = WriteOperation::kDelete;

  ARROW_ASSIGN_OR_RAISE(TableChange change, TableChange::To(target, *target.table));
  ARROW_ASSIGN_OR_RAISE(
      change.routing,
      RouteDeletes(target.table, where, change.tombstones.keeps_any(), options.resources));
  WriteSummary summary;
  ARROW_ASSIGN_OR_RAISE(summary.warnings, WarningsOfFilter(target.table, where));
  for (const SliceEdit& edit : change.routing.edits) summary.deleted += std::ssize(edit.superseded);
  ARROW_RETURN_NOT_OK(target.Prepare(change.schema));
  ARROW_RETURN_NOT_OK(CommitChange(target, std::move(change), summary));
  RunUpkeepAfterWrite(target, summary);
  return summary;
}

}  // namespace

Result<WriteSummary> WritePart(const hudi::TableLocation& table, const WriteInput& input,
                               const InputPart& part) {
  const std::vector<std::string>& inputs = NamesOf(input, part);
  // All that the input can do wrong happens before the table is touched, and without the lock.
  ARROW_ASSIGN_OR_RAISE(const WriteTarget seen, WriteTarget::Open(table, input.options));
  if (seen.spec.is_foreign) {
    ARROW_RETURN_NOT_OK(WithContext(CheckKeysAreJavas(*seen.table, seen.spec), table.base_path));
  }
  ARROW_ASSIGN_OR_RAISE(auto staged, Stage(seen, input, part));
  if (part.coordinator != nullptr) ARROW_RETURN_NOT_OK(part.coordinator->Gather(seen, *staged));
  if (CountRead(*staged) == 0 && !(part.is_first && input.reader->at_end())) {
    return WriteSummary{.input_bytes = staged->text_bytes, .warnings = staged->warnings};
  }
  ARROW_RETURN_NOT_OK(TableSchemaFor(seen.spec, *staged, seen.stored_schema(), inputs));

  bool creates = false;
  return RetryIfOvertaken([&] { return TakeTurn(seen, input, part, staged, creates); });
}

Result<WriteSummary> WriteTable(const hudi::TableLocation& table,
                                const std::vector<std::string>& inputs,
                                const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto files, ExpandInputs(inputs, options.documents.rejects));
  return WriteInParts(table, FileInputs(files), options);
}

Result<WriteSummary> DeleteFromTable(const hudi::TableLocation& table, const std::string& where,
                                     const WriteOptions& options) {
  if (where.empty()) return UsageError("say which rows to delete with --where; 'true' means all");
  // Looked for first, as taking the lock would create folders.
  ARROW_ASSIGN_OR_RAISE(const auto config, hudi::LoadTableConfig(table));
  if (!config) return NotFound(table.base_path, ": no such table");

  return RetryIfOvertaken([&] { return TakeTurnToDelete(table, where, options); });
}

Result<WriteSummary> Write(const std::string& table, const std::vector<std::string>& inputs,
                           const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  return WriteTable(location, inputs, options);
}

Result<WriteSummary> WriteBatches(const std::string& table,
                                  std::shared_ptr<arrow::RecordBatchReader> rows,
                                  const WriteOptions& options) {
  if (rows == nullptr) return UsageError("the rows are null");
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  return WriteInParts(location, {{.name = "the rows", .batches = std::move(rows)}}, options);
}

Result<WriteSummary> WriteStream(const std::string& table,
                                 std::shared_ptr<arrow::io::InputStream> bytes,
                                 const WriteOptions& options) {
  if (bytes == nullptr) return UsageError("the stream is null");
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  return WriteInParts(location, {{.name = "the stream", .stream = std::move(bytes)}}, options);
}

Result<WriteSummary> Delete(const std::string& table, const std::string& where,
                            const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableLocation location, hudi::TableLocation::Of(table));
  return DeleteFromTable(location, where, options);
}

}  // namespace varlake
