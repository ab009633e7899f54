#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/hudi/file_name.h"
#include "varlake/hudi/instant.h"
#include "varlake/hudi/properties.h"
#include "varlake/hudi/table_location.h"

namespace varlake::hudi {

enum class TableType : uint8_t { kCopyOnWrite, kMergeOnRead };

enum class MergeMode : uint8_t {
  kCommitTime,  ///< The later write wins.
  kEventTime,   ///< The greater ordering value wins, and the later write on a tie.
};

/// How record keys and partition paths follow from a row.
enum class KeyGenerator : uint8_t { kSimple, kComplex, kNonPartitioned, kTimestamp, kOther };

enum class CdcMode : uint8_t { kOff, kOpKeyOnly, kDataBefore, kDataBeforeAfter };

/// What `hoodie.properties` says.
struct TableConfig {
  std::string name;
  int version = 9;
  TableType type = TableType::kMergeOnRead;
  /// kEventTime only if there are ordering fields.
  MergeMode merge_mode = MergeMode::kCommitTime;
  /// Empty in a table whose keys are generated.
  std::vector<std::string> key_fields;
  std::vector<std::string> ordering_fields;
  std::vector<std::string> partition_fields;
  KeyGenerator key_generator = KeyGenerator::kNonPartitioned;
  bool hive_style_partitions = false;
  bool url_encoded_partitions = false;
  /// If false, the meta columns are null and keys must be derived from the key fields.
  bool populates_meta_fields = true;
  /// A writer that does not maintain it hides its commits from Java readers.
  bool has_metadata_table = false;
  CdcMode cdc = CdcMode::kOff;
  BaseFormat base_format = BaseFormat::kParquet;
  TimeZone time_zone = TimeZone::kLocal;
  /// Avro JSON without meta columns. May be empty.
  std::string create_schema;
  int timeline_layout = 2;
  /// Relative to `.hoodie/`.
  std::string timeline_folder;
  /// Every key, as stored.
  Properties properties;

  /// Of another engine's table less is known.
  bool WasCreatedByVarlake() const { return properties.contains("varlake.created"); }

  /// Whether a record key reads `field:value[,field:value]` and not just `value` (version 9).
  bool KeyNamesItsFields() const {
    return key_fields.size() > 1 || key_generator == KeyGenerator::kComplex;
  }
};

/// Nothing if there is no table. A table that would be misread is refused (NotImplemented).
Result<std::optional<TableConfig>> LoadTableConfig(const TableLocation& table);

struct NewTable {
  std::string name;
  TableType type = TableType::kMergeOnRead;
  /// Without meta columns.
  std::shared_ptr<arrow::Schema> schema;
  std::vector<std::string> key_fields;
  /// With any, the table merges by event time.
  std::vector<std::string> ordering_fields;
  std::vector<std::string> partition_fields;
  CdcMode cdc = CdcMode::kOff;
  BaseFormat base_format = BaseFormat::kParquet;
};

/// Creates a version 9 table in UTC with hive-style, URL-encoded partitions. The table appears
/// whole or not at all; AlreadyExists if there is one.
Result<TableConfig> CreateTable(const TableLocation& table, const NewTable& spec);

/// Removes the metadata table, if there is one, as Java does when it is switched off. It holds only
/// what listing the table shows too. Its other writers must not be running.
Status RemoveMetadataTable(const TableLocation& table);

}  // namespace varlake::hudi
