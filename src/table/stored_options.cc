#include "varlake/table/stored_options.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <charconv>

#include "varlake/hudi/properties.h"
#include "varlake/hudi/table_config.h"
#include "varlake/storage/leftover.h"
#include "varlake/table/table_spec.h"
#include "varlake/table/upkeep_settings.h"

namespace varlake {
namespace {

constexpr std::string_view kOptionsFile = "options.properties";
constexpr std::string_view kFormatVersion = "1";

Result<WriteOptions> ParseOptions(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(auto stored, hudi::ParseProperties(text));
  if (stored["version"] != kFormatVersion) {
    return Status::NotImplemented("it has version ", Quoted(stored["version"]),
                                  "; writing to this table needs a newer Varlake");
  }
  WriteOptions options{.key = stored["key"],
                       .order_by = stored["order_by"],
                       .partition_by = stored["partition_by"],
                       .documents = {.schema = stored["schema"]}};
  options.documents.key_order = stored["key_order"] == "utf16" ? KeyOrder::kUtf16 : KeyOrder::kUtf8;
  for (int i = 0; stored.contains("shredding." + std::to_string(i)); ++i) {
    options.documents.shredding.push_back(stored["shredding." + std::to_string(i)]);
  }
  if (stored["format"] == "debezium") options.documents.format = InputFormat::kDebezium;
  if (stored["format"] == "mongo") options.documents.format = InputFormat::kMongo;
  options.log_format = stored["log_format"] == "avro" ? LogFormat::kAvro : LogFormat::kParquet;
  if (const std::string& size = stored["file_bytes"]; !size.empty()) {
    int64_t bytes = 0;
    std::from_chars(size.data(), size.data() + size.size(), bytes);
    if (bytes <= 0) return Status::Invalid("file_bytes is ", Quoted(size));
    options.file_bytes = bytes;
  }
  ARROW_ASSIGN_OR_RAISE(options.upkeep, LoadUpkeepOptions(stored));
  return options;
}

}  // namespace

Status SaveOptions(const hudi::TableLocation& table, const WriteOptions& options) {
  hudi::Properties stored = {
      {"version", std::string(kFormatVersion)},
      {"key", options.key},
      {"order_by", options.order_by},
      {"partition_by", options.partition_by},
      {"schema", options.documents.schema},
      {"key_order", options.documents.key_order == KeyOrder::kUtf16 ? "utf16" : "utf8"},
      {"log_format", options.log_format == LogFormat::kAvro ? "avro" : "parquet"}};
  if (options.file_bytes) stored["file_bytes"] = std::to_string(*options.file_bytes);
  if (options.documents.format == InputFormat::kDebezium) stored["format"] = "debezium";
  if (options.documents.format == InputFormat::kMongo) stored["format"] = "mongo";
  int index = 0;
  for (const std::string& entry : options.documents.shredding) {
    stored["shredding." + std::to_string(index++)] = entry;
  }
  StoreUpkeepOptions(options.upkeep, stored);
  ARROW_ASSIGN_OR_RAISE(const std::string text, hudi::FormatProperties(stored));
  // A creation that was cut short may have left one.
  ARROW_RETURN_NOT_OK(RemoveLeftover(*table.storage, AuxPath(table, kOptionsFile)));
  return table.storage->Publish(AuxPath(table, kOptionsFile), text);
}

Result<std::optional<WriteOptions>> LoadOptions(const hudi::TableLocation& table) {
  const std::string path = AuxPath(table, kOptionsFile);
  ARROW_ASSIGN_OR_RAISE(const auto entry, table.storage->Stat(path));
  if (!entry) {
    // Taken for another engine's, the table would get rows without their documents.
    ARROW_ASSIGN_OR_RAISE(const auto config, hudi::LoadTableConfig(table));
    if (!config || !config->WasCreatedByVarlake()) return std::nullopt;
    return Status::Invalid(path, " is missing. It says how documents become this table's rows, ",
                           "so the table can be read but not changed until the file is restored");
  }
  ARROW_ASSIGN_OR_RAISE(const auto text, table.storage->ReadAll(path));
  return WithContext(ParseOptions(std::string_view(*text)), path);
}

Result<Layouts> LayoutsOfRun(const std::vector<std::string>& shredding,
                             const WriteOptions& remembered, const arrow::Schema& schema) {
  std::vector<std::string> entries;
  if (std::ranges::none_of(shredding, IsForEveryVariant)) entries = remembered.documents.shredding;
  entries.insert(entries.end(), shredding.begin(), shredding.end());
  return ForcedLayouts(entries, schema);
}

}  // namespace varlake
