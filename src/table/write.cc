#include "varlake/table/write.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <filesystem>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/table/distribute.h"
#include "varlake/table/hudi_sinks.h"
#include "varlake/table/routing.h"
#include "varlake/table/writer_turn.h"

namespace varlake {
namespace {

/// As staged. For JSON events that gives about 120 MB, which is Hudi's own default.
constexpr int64_t kBaseFileBytes = int64_t{384} << 20;

/// A table must not take over a folder that holds something else.
Status CheckVacant(const hudi::TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(table.base_path));
  for (const FileEntry& entry : entries) {
    if (entry.name.starts_with('.') || entry.name == "lost+found") continue;
    return Status::Invalid(table.base_path, " is not a Hudi table, and not empty: it holds ",
                           Quoted(entry.name));
  }
  return Status::OK();
}

/// The table, or null, and the options that hold for it.
struct Target {
  static Result<Target> Open(const hudi::TableLocation& location, const WriteOptions& options) {
    Target target;
    // Listed first: had a rival's first files appeared by then, so would its table have.
    const Status vacancy = CheckVacant(location);
    ARROW_ASSIGN_OR_RAISE(target.table, Snapshot::Open(location));
    if (target.table == nullptr) {
      ARROW_RETURN_NOT_OK(vacancy);
      ARROW_ASSIGN_OR_RAISE(target.spec, TableSpec::FromOptions(options));
    } else {
      ARROW_ASSIGN_OR_RAISE(target.spec, TableSpec::Load(location));
      ARROW_RETURN_NOT_OK(CheckWritable(*target.table));
      ARROW_RETURN_NOT_OK(WithContext(target.spec.CheckAgreement(options), location.base_path));
    }
    ARROW_ASSIGN_OR_RAISE(target.forced_layouts,
                          target.spec.LayoutsFor(options.documents.shredding));
    return target;
  }

  /// Null while the table has no rows, as the first rows decide the types of the path columns.
  const arrow::Schema* stored_schema() const {
    return table != nullptr && !table->slices.empty() ? table->schema.get() : nullptr;
  }

  std::shared_ptr<const Snapshot> table;
  TableSpec spec;
  Layouts forced_layouts;
};

std::string TableName(const std::string& base_path) {
  std::error_code ignored;
  std::filesystem::path path = std::filesystem::absolute(base_path, ignored).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  std::string name = path.filename().string();
  for (char& c : name) c = hudi::IsLegalAvroName(std::string{'_', c}) ? c : '_';
  return hudi::IsLegalAvroName(name) ? name : "_" + name;
}

Status CreateTable(const hudi::TableLocation& location, const TableSpec& spec,
                   std::shared_ptr<arrow::Schema> schema) {
  ARROW_RETURN_NOT_OK(spec.Save(location));
  return hudi::CreateTable(location, {.name = TableName(location.base_path),
                                      .schema = std::move(schema),
                                      .key_fields = spec.NamesOf(spec.key),
                                      .ordering_fields = spec.NamesOf(spec.ordering),
                                      .partition_fields = spec.NamesOf(spec.partition)})
      .status();
}

Status WriteFiles(const CommitTarget& commit, const Target& target, const RowSource& source,
                  Routing routing, const WriteOptions& options) {
  std::vector<DestinationLimits> destinations(routing.partitions.size(),
                                              {.file_bytes = kBaseFileBytes});
  for (const auto& deletes : routing.deletes)
    destinations.push_back({.even_if_empty = !deletes.empty()});
  const auto open = [&](size_t destination) {
    if (destination < routing.partitions.size())
      return OpenBaseFile(commit, routing.partitions[destination]);
    const size_t slice = destination - routing.partitions.size();
    return OpenLogFile(commit, target.table->slices[slice], routing.deletes[slice]);
  };
  return Distribute({.chunks = source.staged().ToWrite(
                         [&](const StagedChunk& chunk) { return source.Load(chunk); }),
                     .destination_of_row = std::move(routing.destination_of_row),
                     .destinations = std::move(destinations),
                     .open = open,
                     .schema = commit.schema,
                     .forced_layouts = target.forced_layouts,
                     .resources = options.resources,
                     .on_progress = options.on_progress});
}

/// Gives the instant.
Result<std::string> Commit(const Target& target, const RowSource& source,
                           const arrow::Schema& schema, Routing routing,
                           const WriteOptions& options) {
  const std::string& name = target.table->config().name;
  CommitTarget commit{.schema = hudi::WithMetaColumns(schema)};
  hudi::CommitMetadata metadata;
  ARROW_ASSIGN_OR_RAISE(commit.avro_schema, hudi::ArrowToAvroSchema(*commit.schema, name));
  ARROW_ASSIGN_OR_RAISE(metadata.schema, hudi::ArrowToAvroSchema(schema, name));
  return RunTransaction(target.table->timeline,
                        {.operation = source.has_key() ? "UPSERT" : "INSERT"}, std::move(metadata),
                        [&](hudi::Transaction& transaction) {
                          commit.transaction = &transaction;
                          return WriteFiles(commit, target, source, std::move(routing), options);
                        });
}

/// Another engine may have added or widened a column, which a commit of ours would undo.
Status CheckSchemaIsKept(const Target& target, const arrow::Schema& schema) {
  if (target.stored_schema() == nullptr) return Status::OK();
  const std::string& name = target.table->config().name;
  ARROW_ASSIGN_OR_RAISE(const std::string ours, hudi::ArrowToAvroSchema(schema, name));
  ARROW_ASSIGN_OR_RAISE(
      const std::string theirs,
      hudi::ArrowToAvroSchema(*hudi::WithoutMetaColumns(*target.stored_schema()), name));
  if (ours == theirs) return Status::OK();
  return Status::NotImplemented(target.table->timeline.table().base_path,
                                ": another engine has changed the table's columns");
}

}  // namespace

Result<WriteSummary> WriteTable(const hudi::TableLocation& table,
                                const std::vector<std::string>& inputs,
                                const WriteOptions& options) {
  // All that the input can do wrong happens before the table is touched, and without the lock.
  ARROW_ASSIGN_OR_RAISE(const Target seen, Target::Open(table, options));
  ARROW_ASSIGN_OR_RAISE(const auto staged,
                        StageJson(inputs, seen.spec, seen.stored_schema(), options));
  ARROW_RETURN_NOT_OK(TableSchemaFor(seen.spec, *staged, seen.stored_schema(), inputs));

  ARROW_ASSIGN_OR_RAISE(const auto lock, LockTable(table));
  ARROW_ASSIGN_OR_RAISE(Target target, Target::Open(table, options));
  if (!target.spec.MakesSameRows(seen.spec)) {
    return Status::Invalid(table.base_path,
                           " was created meanwhile, with other options; write again");
  }
  ARROW_ASSIGN_OR_RAISE(const auto schema,
                        TableSchemaFor(target.spec, *staged, target.stored_schema(), inputs));
  ARROW_RETURN_NOT_OK(CheckSchemaIsKept(target, *schema));

  WriteSummary summary{.input_bytes = staged->text_bytes,
                       .created_table = target.table == nullptr,
                       .warnings = staged->warnings};
  if (summary.created_table) {
    ARROW_RETURN_NOT_OK(CreateTable(table, target.spec, schema));
    ARROW_ASSIGN_OR_RAISE(target.table, Snapshot::Open(table));
  }
  ARROW_RETURN_NOT_OK(RollBackAbandonedWrites(target.table->timeline));

  // Keys and ordering values take the types that they are read back in: Avro has no tinyint.
  ARROW_ASSIGN_OR_RAISE(const std::string avro, hudi::ArrowToAvroSchema(*schema, "table"));
  ARROW_ASSIGN_OR_RAISE(const auto read_schema, hudi::AvroToArrowSchema(avro));
  const RowSource source(*staged, target.spec, target.table->config(), read_schema);
  ARROW_ASSIGN_OR_RAISE(Routing routing, RouteRows(source, target.table, options.resources));
  summary.inserted = routing.inserted;
  summary.updated = routing.updated;
  summary.stale = routing.stale;
  if (routing.escaped_keys != 0) {
    summary.warnings.push_back(fmt::format(
        "keys that Hudi's spelling would confuse with others were escaped, as a Java writer "
        "would not do: {}",
        routing.escaped_keys));
  }
  if (summary.inserted + summary.updated == 0) return summary;
  ARROW_ASSIGN_OR_RAISE(summary.instant,
                        Commit(target, source, *schema, std::move(routing), options));
  return summary;
}

Result<WriteSummary> Write(const std::string& table, const std::vector<std::string>& inputs,
                           const WriteOptions& options) {
  if (table.empty()) return UsageError("the table's path is empty");
  ARROW_ASSIGN_OR_RAISE(auto storage, StorageFor(table));
  return WriteTable({std::move(storage), table}, inputs, options);
}

}  // namespace varlake
