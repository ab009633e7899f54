#include "varlake/hudi/table_config.h"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/partition.h"
#include "varlake/hudi/schema_history.h"
#include "varlake/hudi/text.h"
#include "varlake/storage/leftover.h"

namespace varlake::hudi {
namespace {

constexpr const char* kFileName = "hoodie.properties";
constexpr const char* kBackupName = "hoodie.properties.backup";
constexpr const char* kTimelineFolder = "timeline";

constexpr const char* kName = "hoodie.table.name";
constexpr const char* kType = "hoodie.table.type";
constexpr const char* kVersion = "hoodie.table.version";
constexpr const char* kChecksum = "hoodie.table.checksum";
constexpr const char* kTableFormat = "hoodie.table.format";
constexpr const char* kBaseFormat = "hoodie.table.base.file.format";
constexpr const char* kCreateSchema = "hoodie.table.create.schema";
constexpr const char* kKeyFields = "hoodie.table.recordkey.fields";
constexpr const char* kOrderingFields = "hoodie.table.ordering.fields";
constexpr const char* kPartitionFields = "hoodie.table.partition.fields";
constexpr const char* kKeyGeneratorType = "hoodie.table.keygenerator.type";
constexpr const char* kMergeMode = "hoodie.record.merge.mode";
constexpr const char* kMetaFields = "hoodie.populate.meta.fields";
constexpr const char* kHiveStyle = "hoodie.datasource.write.hive_style_partitioning";
constexpr const char* kUrlEncode = "hoodie.datasource.write.partitionpath.urlencode";
constexpr const char* kDropPartitionColumns = "hoodie.datasource.write.drop.partition.columns";
constexpr const char* kCdcEnabled = "hoodie.table.cdc.enabled";
constexpr const char* kCdcMode = "hoodie.table.cdc.supplemental.logging.mode";
constexpr const char* kTimeZone = "hoodie.table.timeline.timezone";
constexpr const char* kLayout = "hoodie.timeline.layout.version";
constexpr const char* kTimelinePath = "hoodie.timeline.path";

// Each in the order of its enum.
constexpr std::array kTypeNames = {"COPY_ON_WRITE", "MERGE_ON_READ"};
constexpr std::array kMergeModeNames = {"COMMIT_TIME_ORDERING", "EVENT_TIME_ORDERING"};
constexpr std::array kMergeStrategyIds = {"ce9acb64-bde0-424c-9b91-f6ebba25356d",
                                          "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"};
constexpr std::array kKeyGeneratorNames = {"SIMPLE", "COMPLEX", "NON_PARTITION", "TIMESTAMP"};
constexpr std::array kKeyGeneratorClasses = {"Simple", "Complex", "Nonpartitioned",
                                             "TimestampBased"};
constexpr std::array kCdcModeNames = {"", "OP_KEY_ONLY", "DATA_BEFORE", "DATA_BEFORE_AFTER"};
constexpr std::array kBaseFormatNames = {"PARQUET", "VORTEX"};
constexpr std::array kTimeZoneNames = {"LOCAL", "UTC"};

/// An empty value counts as absent.
std::string_view Get(const Properties& properties, std::string_view key,
                     std::string_view fallback = "") {
  const auto found = properties.find(key);
  return found == properties.end() || found->second.empty() ? fallback : found->second;
}

bool SameWord(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](uint8_t x, uint8_t y) { return tolower(x) == tolower(y); });
}

bool IsTrue(const Properties& properties, std::string_view key) {
  return SameWord(Get(properties, key), "true");
}

Status Unsupported(std::string_view what, std::string_view key, std::string_view value) {
  return Status::NotImplemented(what, " is not supported (", key, "=", value, ")");
}

template <typename Enum, size_t N>
Result<Enum> GetEnum(const Properties& properties, std::string_view key, std::string_view what,
                     const std::array<const char*, N>& names, Enum fallback) {
  const std::string_view value = Get(properties, key);
  if (value.empty()) return fallback;
  for (size_t i = 0; i < N; ++i) {
    if (SameWord(value, names[i])) return static_cast<Enum>(i);
  }
  return Unsupported(what, key, value);
}

std::string Checksum(const Properties& properties) {
  const std::string names =
      fmt::format("{}.{}", Get(properties, "hoodie.database.name"), Get(properties, kName));
  return std::to_string(crc32_z(0, reinterpret_cast<const Bytef*>(names.data()), names.size()));
}

Result<int> GetVersion(const Properties& properties) {
  const std::string_view version = Get(properties, kVersion);
  if (version == "6" || version == "8" || version == "9") return version[0] - '0';
  if (version.empty()) return Status::Invalid(kVersion, " is missing");
  return Status::NotImplemented("table version ", version, " is not supported, only 6, 8 and 9");
}

/// Refuses the settings under which files mean something other than what we would read.
Status CheckFeatures(const Properties& properties) {
  const struct {
    const char* key;
    const char* supported;
    const char* what;
  } rules[] = {
      {"hoodie.table.multiple.base.file.formats.enable", "false", "a mix of base file formats"},
      {kTableFormat, "native", "a table format other than Hudi's own"},
      {"hoodie.bootstrap.base.path", "", "a bootstrapped table"},
      {kDropPartitionColumns, "false", "leaving partition columns out of the files"},
      {"hoodie.table.partial.update.mode", "NONE", "a partial update mode"},
      {"hoodie.record.merge.property.hoodie.payload.delete.field", "", "a custom delete marker"},
  };
  for (const auto& [key, supported, what] : rules) {
    const std::string_view value = Get(properties, key, supported);
    if (!SameWord(value, supported)) return Unsupported(what, key, value);
  }
  return Status::OK();
}

Result<MergeMode> GetPayloadMode(const Properties& properties, MergeMode fallback) {
  constexpr std::string_view kKey = "hoodie.compaction.payload.class";
  const std::string_view name = Get(properties, kKey);
  if (name.empty()) return fallback;
  const auto is = [&](const char* known) {
    return name == fmt::format("org.apache.hudi.common.model.{}", known);
  };
  if (is("OverwriteWithLatestAvroPayload")) return MergeMode::kCommitTime;
  if (is("DefaultHoodieRecordPayload") || is("EventTimeAvroPayload")) return MergeMode::kEventTime;
  return Unsupported("a custom payload class", kKey, name);
}

/// Each source overrides the one before. Version 6 gives every built-in payload one strategy id.
Result<MergeMode> GetMergeMode(const Properties& properties) {
  // Looked at first as well, because its name says more than the id of its strategy.
  ARROW_ASSIGN_OR_RAISE(MergeMode mode, GetPayloadMode(properties, MergeMode::kEventTime));
  for (const char* key :
       {"hoodie.compaction.record.merger.strategy", "hoodie.record.merge.strategy.id"}) {
    ARROW_ASSIGN_OR_RAISE(mode,
                          GetEnum(properties, key, "a custom merger", kMergeStrategyIds, mode));
  }
  ARROW_ASSIGN_OR_RAISE(mode, GetPayloadMode(properties, mode));
  return GetEnum(properties, kMergeMode, "a custom merge mode", kMergeModeNames, mode);
}

KeyGenerator InferKeyGenerator(size_t key_count, size_t partition_count) {
  if (partition_count == 0) return KeyGenerator::kNonPartitioned;
  return key_count <= 1 && partition_count == 1 ? KeyGenerator::kSimple : KeyGenerator::kComplex;
}

KeyGenerator GetKeyGenerator(const TableConfig& config) {
  const std::string_view type = Get(config.properties, kKeyGeneratorType);
  const std::string_view java_class = Get(config.properties, "hoodie.table.keygenerator.class");
  if (type.empty() && java_class.empty()) {
    return InferKeyGenerator(config.key_fields.size(), config.partition_fields.size());
  }
  // Each has a twin for engines other than Spark, which makes the same keys.
  for (size_t i = 0; i < kKeyGeneratorNames.size(); ++i) {
    const std::string name = kKeyGeneratorNames[i];
    const std::string stem = fmt::format("org.apache.hudi.keygen.{}", kKeyGeneratorClasses[i]);
    if (type == name || type == name + "_AVRO" || java_class == stem + "KeyGenerator" ||
        java_class == stem + "AvroKeyGenerator") {
      return static_cast<KeyGenerator>(i);
    }
  }
  return KeyGenerator::kOther;
}

Status ReadTimelineSettings(TableConfig& config) {
  const Properties& properties = config.properties;
  config.timeline_layout = config.version < 8 ? 1 : 2;
  const std::string layout = std::to_string(config.timeline_layout);
  if (Get(properties, kLayout, layout) != layout) {
    return Unsupported("this timeline layout for the table's version", kLayout,
                       Get(properties, kLayout));
  }
  if (config.timeline_layout == 2) {
    config.timeline_folder = Get(properties, kTimelinePath, kTimelineFolder);
    if (!IsDataPath(config.timeline_folder)) {
      return Unsupported("a timeline outside .hoodie", kTimelinePath, config.timeline_folder);
    }
  }
  return GetEnum(properties, kTimeZone, "this time zone", kTimeZoneNames, TimeZone::kLocal)
      .Value(&config.time_zone);
}

Result<TableConfig> Interpret(const Properties& properties) {
  const std::string_view precombine = Get(properties, "hoodie.table.precombine.field");
  TableConfig config{
      .name = std::string(Get(properties, kName)),
      .key_fields = SplitList(Get(properties, kKeyFields)),
      .ordering_fields = SplitList(Get(properties, kOrderingFields, precombine)),
      .partition_fields = SplitList(Get(properties, kPartitionFields)),
      .hive_style_partitions = IsTrue(properties, kHiveStyle),
      .url_encoded_partitions = IsTrue(properties, kUrlEncode),
      .populates_meta_fields = SameWord(Get(properties, kMetaFields, "true"), "true"),
      .has_metadata_table = !Get(properties, "hoodie.table.metadata.partitions").empty() ||
                            !Get(properties, "hoodie.table.metadata.partitions.inflight").empty(),
      .create_schema = std::string(Get(properties, kCreateSchema)),
      .properties = properties,
  };
  // The custom key generator writes `field:TYPE`.
  for (std::string& field : config.partition_fields) field = field.substr(0, field.find(':'));
  config.key_generator = GetKeyGenerator(config);
  ARROW_ASSIGN_OR_RAISE(config.version, GetVersion(properties));
  ARROW_RETURN_NOT_OK(CheckFeatures(properties));
  ARROW_ASSIGN_OR_RAISE(
      config.base_format,
      GetEnum(properties, kBaseFormat, "a base file format other than Parquet and Vortex",
              kBaseFormatNames, BaseFormat::kParquet));
  ARROW_RETURN_NOT_OK(ReadTimelineSettings(config));
  ARROW_ASSIGN_OR_RAISE(config.type, GetEnum(properties, kType, "this table type", kTypeNames,
                                             TableType::kCopyOnWrite));
  ARROW_ASSIGN_OR_RAISE(config.merge_mode, GetMergeMode(properties));
  if (config.ordering_fields.empty()) config.merge_mode = MergeMode::kCommitTime;
  if (IsTrue(properties, kCdcEnabled)) {
    ARROW_ASSIGN_OR_RAISE(config.cdc, GetEnum(properties, kCdcMode, "this change logging mode",
                                              kCdcModeNames, CdcMode::kDataBeforeAfter));
  }
  return config;
}

Result<Properties> ParseChecked(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(Properties properties, ParseProperties(text));
  // Old versions have no checksum, and are better refused by their number.
  ARROW_RETURN_NOT_OK(GetVersion(properties));
  if (Get(properties, kChecksum) != Checksum(properties)) {
    return Status::Invalid(kChecksum, " is missing or does not match the table's name");
  }
  return properties;
}

Result<std::optional<Properties>> ReadChecked(Storage& storage, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.Stat(path));
  if (!file) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const auto content, storage.ReadAll(path));
  return WithContext(ParseChecked(std::string_view(*content)), path);
}

/// While Java rewrites the file, only the backup is whole. It may finish between our two looks.
Result<std::optional<Properties>> ReadProperties(const TableLocation& table) {
  Status first_error;
  for (const char* name : {kFileName, kBackupName, kFileName}) {
    auto properties = ReadChecked(*table.storage, table.MetaPath(name));
    if (properties.ok() && *properties) return properties;
    first_error &= properties.status();
  }
  ARROW_RETURN_NOT_OK(first_error);
  return std::nullopt;
}

Status CheckSpec(const NewTable& spec) {
  if (spec.name.empty()) return Status::Invalid("a table needs a name");
  for (const auto& field : spec.schema->fields()) {
    if (IsMetaColumn(field->name())) {
      return Status::Invalid("the column name ", Quoted(field->name()), " is reserved by Hudi");
    }
  }
  for (const auto* fields : {&spec.key_fields, &spec.ordering_fields, &spec.partition_fields}) {
    for (const std::string& path : *fields) {
      if (spec.schema->GetFieldIndex(path.substr(0, path.find('.'))) < 0) {
        return Status::Invalid("the key, ordering or partition field ", Quoted(path),
                               " is not a column of the table");
      }
    }
  }
  return Status::OK();
}

Result<Properties> PropertiesOf(const NewTable& spec) {
  ARROW_ASSIGN_OR_RAISE(const std::string schema, ArrowToAvroSchema(*spec.schema, spec.name));
  ARROW_RETURN_NOT_OK(CheckSpec(spec));
  const auto join = [](const auto& fields) { return fmt::format("{}", fmt::join(fields, ",")); };
  const auto generator = InferKeyGenerator(spec.key_fields.size(), spec.partition_fields.size());
  const auto mode = spec.ordering_fields.empty() ? MergeMode::kCommitTime : MergeMode::kEventTime;
  Properties properties = {
      {kName, spec.name},
      {kType, kTypeNames[static_cast<size_t>(spec.type)]},
      {kVersion, "9"},
      {"hoodie.table.initial.version", "9"},
      {"varlake.created", "true"},
      {kTableFormat, "native"},
      {kBaseFormat, kBaseFormatNames[static_cast<size_t>(spec.base_format)]},
      {kCreateSchema, schema},
      {kKeyFields, join(spec.key_fields)},
      {kOrderingFields, join(spec.ordering_fields)},
      {kPartitionFields, join(spec.partition_fields)},
      {kKeyGeneratorType, kKeyGeneratorNames[static_cast<size_t>(generator)]},
      {kMergeMode, kMergeModeNames[static_cast<size_t>(mode)]},
      {kMetaFields, "true"},
      {kHiveStyle, "true"},
      {kUrlEncode, "true"},
      {kDropPartitionColumns, "false"},
      {kCdcEnabled, spec.cdc == CdcMode::kOff ? "false" : "true"},
      {kCdcMode, kCdcModeNames[static_cast<size_t>(spec.cdc)]},
      {kTimeZone, "UTC"},
      {kLayout, "2"},
      {kTimelinePath, kTimelineFolder},
      {"hoodie.timeline.history.path", "history"},
      {"hoodie.archivelog.folder", "history"},
  };
  std::erase_if(properties, [](const auto& entry) { return entry.second.empty(); });
  properties[kChecksum] = Checksum(properties);
  return properties;
}

/// Instants count too: new properties over old commits would give them another meaning.
Status CheckNoTable(const TableLocation& table) {
  for (const char* folder : {"", kTimelineFolder}) {
    ARROW_ASSIGN_OR_RAISE(const auto entries, table.storage->List(table.MetaPath(folder)));
    for (const FileEntry& entry : entries) {
      if (entry.name == kFileName || entry.name == kBackupName ||
          Instant::FromFileName(entry.name)) {
        return Status::AlreadyExists("cannot create a table in ", table.base_path,
                                     ": it holds another table's ", entry.name);
      }
    }
  }
  return Status::OK();
}

Status ReplaceProperties(const TableLocation& table, const Properties& properties) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, FormatProperties(properties));
  Storage& storage = *table.storage;
  const std::string next = table.MetaPath(fmt::format("{}.next", kFileName));
  ARROW_RETURN_NOT_OK(RemoveLeftover(storage, next));
  ARROW_RETURN_NOT_OK(storage.Publish(next, text));
  // Hadoop would check the new file against the old one's checksum.
  ARROW_RETURN_NOT_OK(storage.Remove(table.MetaPath(fmt::format(".{}.crc", kFileName))));
  return storage.Replace(next, table.MetaPath(kFileName));
}

}  // namespace

Result<std::optional<TableConfig>> LoadTableConfig(const TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(const auto properties, ReadProperties(table));
  if (!properties) return std::nullopt;
  ARROW_RETURN_NOT_OK(CheckSchemaHistory(table));
  return WithContext(Interpret(*properties), table.MetaPath(kFileName));
}

Result<TableConfig> CreateTable(const TableLocation& table, const NewTable& spec) {
  ARROW_ASSIGN_OR_RAISE(const Properties properties, PropertiesOf(spec));
  ARROW_ASSIGN_OR_RAISE(const std::string text, FormatProperties(properties));
  ARROW_RETURN_NOT_OK(CheckNoTable(table));
  for (const char* folder : {"timeline/history", ".temp", ".aux", ".schema"}) {
    ARROW_RETURN_NOT_OK(table.storage->CreateFolders(table.MetaPath(folder)));
  }
  ARROW_RETURN_NOT_OK(table.storage->Publish(table.MetaPath(kFileName), text));
  return Interpret(properties);
}

Status RemoveMetadataTable(const TableLocation& table) {
  ARROW_ASSIGN_OR_RAISE(auto properties, ReadProperties(table));
  if (!properties) return Status::OK();
  // The keys go first: a reader that still saw them would take a part of the folder for all.
  const size_t erased = std::erase_if(*properties, [](const auto& entry) {
    return entry.first.starts_with("hoodie.table.metadata.partitions") ||
           entry.first == "hoodie.table.index.defs.path";
  });
  if (erased != 0) ARROW_RETURN_NOT_OK(ReplaceProperties(table, *properties));
  ARROW_RETURN_NOT_OK(table.storage->RemoveTree(table.MetaPath("metadata")));
  return table.storage->RemoveTree(table.MetaPath(".index_defs"));
}

}  // namespace varlake::hudi
