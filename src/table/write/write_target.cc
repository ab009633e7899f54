#include "varlake/table/write/write_target.h"

#include <arrow/type.h>

#include <algorithm>
#include <filesystem>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/table/upkeep_settings.h"
#include "varlake/table/writer_turn.h"
#include "varlake/util/not_found.h"

namespace varlake {
namespace {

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

std::string TableName(const std::string& base_path) {
  std::error_code ignored;
  std::filesystem::path path = std::filesystem::absolute(base_path, ignored).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  std::string name = path.filename().string();
  for (char& c : name) c = hudi::IsLegalAvroName(std::string{'_', c}) ? c : '_';
  return hudi::IsLegalAvroName(name) ? name : "_" + name;
}

Status CheckOptions(const TableSpec& spec, const WriteOptions& options) {
  constexpr int64_t kLeastFileBytes = 4096;
  if (options.file_bytes && *options.file_bytes < kLeastFileBytes) {
    return UsageError("the file size must be at least 4 KiB");
  }
  if (options.operation == WriteOperation::kDelete && spec.key.empty()) {
    return UsageError("the table has no key to delete by; use 'varlake delete --where'");
  }
  return CheckUpkeepOptions(options.upkeep);
}

Status AddPins(WriteTarget& target) {
  const arrow::Schema& columns = *target.spec.document_schema;
  FileFormat format = target.options.base_format.value_or(FileFormat::kParquet);
  if (target.table != nullptr) {
    ARROW_ASSIGN_OR_RAISE(target.pins, TablePins::Load(target.location));
    format = static_cast<FileFormat>(target.table->config().base_format);
  }
  ARROW_RETURN_NOT_OK(target.pins.Add(target.options.pin, columns, target.forced_layouts, format));
  return target.pins.AddTo(target.forced_layouts, columns).Value(&target.forced_layouts);
}

}  // namespace

Result<WriteTarget> WriteTarget::Open(const hudi::TableLocation& location,
                                      const WriteOptions& options) {
  WriteTarget target{.location = location, .options = options};
  // Listed first: had a rival's first files appeared by then, so would its table have.
  const Status vacancy = CheckVacant(location);
  ARROW_ASSIGN_OR_RAISE(target.table, Snapshot::Open(location));
  if (target.table == nullptr) {
    ARROW_RETURN_NOT_OK(vacancy);
    if (options.operation == WriteOperation::kDelete) {
      return NotFound(location.base_path, ": no such table");
    }
    ARROW_ASSIGN_OR_RAISE(target.spec, TableSpec::FromOptions(options));
  } else {
    ARROW_RETURN_NOT_OK(CheckWritable(*target.table, options.remove_metadata_table));
    ARROW_ASSIGN_OR_RAISE(target.spec, TableSpec::Load(*target.table));
    ARROW_RETURN_NOT_OK(WithContext(target.spec.Adopt(options), location.base_path));
  }
  ARROW_RETURN_NOT_OK(CheckOptions(target.spec, options));
  if (!options.log_format) target.options.log_format = target.spec.options.log_format;
  if (!options.file_bytes) target.options.file_bytes = target.spec.options.file_bytes;
  ARROW_ASSIGN_OR_RAISE(target.forced_layouts, target.spec.LayoutsFor(options.documents.shredding));
  ARROW_RETURN_NOT_OK(AddPins(target));
  return target;
}

Status WriteTarget::Prepare(const std::shared_ptr<arrow::Schema>& schema) {
  // A creation that was cut short may have left some.
  if (table == nullptr || !options.pin.empty()) ARROW_RETURN_NOT_OK(pins.Save(location));
  if (table != nullptr) {
    if (options.remove_metadata_table) ARROW_RETURN_NOT_OK(hudi::RemoveMetadataTable(location));
    return RollBackAbandonedWrites(table->timeline);
  }
  ARROW_RETURN_NOT_OK(spec.Save(location));
  const hudi::NewTable created{
      .name = TableName(location.base_path),
      .type = options.type == TableType::kCopyOnWrite ? hudi::TableType::kCopyOnWrite
                                                      : hudi::TableType::kMergeOnRead,
      .schema = schema,
      .key_fields = spec.NamesOf(spec.key),
      .ordering_fields = spec.NamesOf(spec.ordering),
      .partition_fields = spec.NamesOf(spec.partition),
      .cdc = static_cast<hudi::CdcMode>(options.cdc.value_or(ChangeLogging::kOff)),
      .base_format =
          static_cast<hudi::BaseFormat>(options.base_format.value_or(FileFormat::kParquet))};
  ARROW_RETURN_NOT_OK(hudi::CreateTable(location, created));
  return Snapshot::Open(location).Value(&table);
}

const arrow::Schema* WriteTarget::stored_schema() const {
  if (table == nullptr) return nullptr;
  const auto is_commit = [](const hudi::Instant& instant) {
    return instant.is_write() && instant.is_completed();
  };
  return spec.is_foreign || std::ranges::any_of(table->timeline.instants(), is_commit)
             ? table->schema.get()
             : nullptr;
}

}  // namespace varlake
