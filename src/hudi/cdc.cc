#include "varlake/hudi/cdc.h"

#include <fmt/format.h>

#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/datum.h"
#include "varlake/hudi/file_name.h"

namespace varlake::hudi {
namespace {

std::string OptionalField(std::string_view name, std::string_view type = R"("string")") {
  return fmt::format(R"({{"name":"{}","type":["null",{}],"default":null}})", name, type);
}

void WriteImage(std::string_view image, AvroWriter& out) {
  out.Long(image.empty() ? 0 : 1);
  out.Raw(image);
}

}  // namespace

std::string CdcFileName(const std::string& file_id, const std::string& instant_time) {
  const LogFileName log{.file_id = file_id, .instant_time = instant_time};
  return log.ToString().append(kCdcSuffix);
}

Result<std::string> CdcSchema(CdcMode mode, std::string_view table_schema) {
  if (mode == CdcMode::kOpKeyOnly) {
    return fmt::format(R"({{"type":"record","name":"Record","fields":[)"
                       R"({{"name":"{}","type":["string","null"]}},)"
                       R"({{"name":"{}","type":["string","null"]}}]}})",
                       kCdcOperationField, kCdcKeyField);
  }
  ARROW_ASSIGN_OR_RAISE(const Datum table, ParseJson(table_schema));
  const bool has_after = mode == CdcMode::kDataBeforeAfter;
  std::string fields = fmt::format("{},{},{}", OptionalField(kCdcOperationField),
                                   OptionalField(has_after ? kCdcTimeField : kCdcKeyField),
                                   OptionalField(kCdcBeforeField, table_schema));
  // A type is defined once. Its name finds it, since both records are in one namespace.
  if (has_after) fields += "," + OptionalField(kCdcAfterField, '"' + table["name"].text() + '"');
  return fmt::format(R"({{"type":"record","name":"CDC","namespace":"{}","fields":[{}]}})",
                     table["namespace"].text(), fields);
}

void EncodeCdcRecord(CdcMode mode, const CdcRecord& record, AvroWriter& out) {
  const bool has_after = mode == CdcMode::kDataBeforeAfter;
  for (const std::string_view text :
       {record.operation, has_after ? record.instant_time : record.key}) {
    out.Long(mode == CdcMode::kOpKeyOnly ? 0 : 1);  // The branch that is not null.
    out.Bytes(text);
  }
  if (mode != CdcMode::kOpKeyOnly) WriteImage(record.before, out);
  if (has_after) WriteImage(record.after, out);
}

}  // namespace varlake::hudi
