#pragma once

#include <string>
#include <string_view>

#include "varlake/hudi/table_config.h"

// Change files. A commit that rewrites a base file of a table with change data capture says what
// changed in one: a log whose blocks (BlockType::kCdc) hold Avro records, as Avro data blocks do.
//
//   kOpKeyOnly        op, record_key
//   kDataBefore       op, record_key, before
//   kDataBeforeAfter  op, ts_ms, before, after
//
// `op` is `i`, `u` or `d`. The images are table rows without meta columns, or null.

namespace varlake::hudi {

class AvroWriter;

inline constexpr std::string_view kCdcOperationField = "op";
inline constexpr std::string_view kCdcKeyField = "record_key";
inline constexpr std::string_view kCdcTimeField = "ts_ms";
inline constexpr std::string_view kCdcBeforeField = "before";
inline constexpr std::string_view kCdcAfterField = "after";

/// Follows the name of a log.
inline constexpr std::string_view kCdcSuffix = ".cdc";

std::string CdcFileName(const std::string& file_id, const std::string& instant_time);

/// The Avro schema of the records. `table_schema` has no meta columns.
Result<std::string> CdcSchema(CdcMode mode, std::string_view table_schema);

struct CdcRecord {
  std::string_view operation;
  std::string_view key;
  std::string_view instant_time;
  /// Rows in Avro's binary encoding. Empty for none.
  std::string_view before;
  std::string_view after;
};

/// Writes the Avro datum with those parts of the record that `mode` keeps.
void EncodeCdcRecord(CdcMode mode, const CdcRecord& record, AvroWriter& out);

}  // namespace varlake::hudi
