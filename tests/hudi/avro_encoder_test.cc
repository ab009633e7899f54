#include "varlake/hudi/avro_encoder.h"

#include <arrow/api.h>
#include <arrow/json/from_string.h>

#include "fixtures.h"
#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/cdc.h"

namespace varlake::hudi {
namespace {

using ::testing::ElementsAre;

constexpr const char* kSchema = R"({"type":"record","name":"r","fields":[
  {"name":"i","type":["int","null"]},
  {"name":"b","type":"boolean"},
  {"name":"f","type":["null","float"]},
  {"name":"d","type":"double"},
  {"name":"m","type":
      {"type":"fixed","name":"x","size":3,"logicalType":"decimal","precision":6,"scale":2}},
  {"name":"e","type":{"type":"enum","name":"e","symbols":["A","B"]}},
  {"name":"l","type":["null",{"type":"array","items":["null","long"]}]},
  {"name":"p","type":{"type":"map","values":"string"}},
  {"name":"s","type":["null",{"type":"record","name":"s","fields":[
      {"name":"k","type":"string"},{"name":"absent","type":["null","int"]}]}]}]})";

/// The datums of all rows but the first, in hex, so that every column has an offset.
Result<Texts> Encode(const std::string& rows_json) {
  const auto type = arrow::struct_({{"s", arrow::struct_({{"k", arrow::utf8()}})},
                                    {"i", arrow::int32()},
                                    {"b", arrow::boolean()},
                                    {"f", arrow::float32()},
                                    {"d", arrow::float64()},
                                    {"m", arrow::decimal128(6, 2)},
                                    {"e", arrow::dictionary(arrow::int8(), arrow::utf8())},
                                    {"l", arrow::list(arrow::int64())},
                                    {"p", arrow::map(arrow::utf8(), arrow::utf8())}});
  const auto array = Unwrap(arrow::json::ArrayFromJSONString(
      type, R"([{"l":[9],"p":[["x","y"]],"s":{"k":"skipped"}},)" + rows_json + "]"));
  const auto rows = Unwrap(arrow::RecordBatch::FromStructArray(array))->Slice(1);
  const auto record = Unwrap(ParseAvroSchema(kSchema));
  ARROW_ASSIGN_OR_RAISE(const auto encoder, AvroRowEncoder::Make(*record, *rows));
  Texts datums;
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    AvroWriter out;
    ARROW_RETURN_NOT_OK(encoder.Encode(row, out));
    datums.push_back(test::ToHex(out.view()));
  }
  return datums;
}

TEST(AvroRowEncoder, GivesTheBytesThatFastavroGives) {
  EXPECT_THAT(
      Unwrap(Encode(R"({"i":-70,"b":true,"f":1.5,"d":-2.25,"m":"-12.34","e":"B","l":[1,null,300],
                        "p":[["a","é"]],"s":{"k":"z"}},
                       {"b":false,"d":0,"m":"9999.99","e":"A","l":[],"p":[]})")),
      ElementsAre(
          "008b0101020000c03f00000000000002c0fffb2e02020602020002d8040002026104c3a90002027a00",
          "02000000000000000000000f423f0002000000"));
}

TEST(AvroRowEncoder, RefusesWhatTheSchemaCannotHold) {
  EXPECT_ERROR(Encode(R"({"d":0,"m":"0.00","e":"A","p":[]})"), "is required");
  EXPECT_ERROR(Encode(R"({"b":true,"d":0,"m":"0.00","e":"C","p":[]})"), "is not a symbol");
}

TEST(WithMetaFields, FindsTheOutermostFields) {
  const std::string json = Unwrap(WithMetaFields(
      R"({"doc":"\"fields\":[","more":{"fields":[]},"type":"record","name":"fields",
          "fields" : [{"name":"a","type":"int"}]})"));
  EXPECT_THAT(Unwrap(AvroToArrowSchema(json))->field_names(),
              ElementsAre("_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_record_key",
                          "_hoodie_partition_path", "_hoodie_file_name", "a"));
}

TEST(CdcRecord, KeepsWhatItsModeAsksFor) {
  const auto encode = [](CdcMode mode) {
    AvroWriter out;
    EncodeCdcRecord(mode, {.operation = "d", .key = "k", .instant_time = "1", .before = "B"}, out);
    return test::ToHex(out.view());
  };
  EXPECT_EQ(encode(CdcMode::kOpKeyOnly), "00026400026b");
  EXPECT_EQ(encode(CdcMode::kDataBefore), "02026402026b0242");
  EXPECT_EQ(encode(CdcMode::kDataBeforeAfter), "020264020231024200");
}

}  // namespace
}  // namespace varlake::hudi
