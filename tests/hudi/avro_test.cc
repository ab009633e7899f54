#include <arrow/api.h>
#include <arrow/json/from_string.h>
#include <fmt/format.h>

#include "fixtures.h"
#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/avro_binary.h"
#include "varlake/hudi/avro_block.h"
#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/avro_schema.h"
#include "varlake/variant/arrow_type.h"

namespace varlake::hudi {
namespace {

using arrow::field;
using test::FromHex;

TEST(AvroBinary, LongsAreZigzagVarints) {
  const std::pair<int64_t, std::string> cases[] = {{0, "00"},
                                                   {-1, "01"},
                                                   {-64, "7f"},
                                                   {64, "8001"},
                                                   {INT64_MAX, "feffffffffffffffff01"},
                                                   {INT64_MIN, "ffffffffffffffffff01"}};
  for (const auto& [value, hex] : cases) {
    const std::string bytes = FromHex(hex);
    AvroWriter out;
    out.Long(value);
    EXPECT_EQ(out.Finish(), bytes);
    EXPECT_EQ(AvroReader(bytes).Long(), value);
  }
}

TEST(AvroBinary, ChecksEveryClaim) {
  const auto read = [](const std::string& hex, const std::function<void(AvroReader&)>& step) {
    const std::string bytes = FromHex(hex);
    AvroReader in(bytes);
    step(in);
    return in.Finish();
  };
  const auto longs = [](AvroReader& in) { in.ForEachItem([&] { in.Long(); }); };
  const auto decimal = [](AvroReader& in) { in.Unscaled(in.Bytes()); };
  EXPECT_ERROR(read("ffffffffffffffffff02", &AvroReader::Long), "more than 64 bits");
  EXPECT_ERROR(read("8080808010", &AvroReader::Int), "more than 32 bits");
  EXPECT_ERROR(read("01", &AvroReader::Bytes), "ends too early");
  EXPECT_ERROR(read("02", &AvroReader::Boolean), "neither 0 nor 1");
  EXPECT_ERROR(read("ffffffffffffffffff0100", longs), "more items");
  EXPECT_OK(read("03040204020600", longs));  // A block with a size, then one without.
  EXPECT_ERROR(read("220080" + std::string(30, '0'), decimal), "more than 128 bits");
  EXPECT_OK(read("22ff80" + std::string(30, '0'), decimal));
}

TEST(AvroSchema, RefusesWhatHasNoEnd) {
  EXPECT_ERROR(
      ParseAvroSchema(R"({"type":"record","name":"a","fields":[{"name":"x","type":"a"}]})"),
      "recursive type 'a'");
  std::string doubling = R"("int")";
  for (int i = 0; i < 40; ++i) {
    doubling = fmt::format(
        R"({{"type":"record","name":"t{}","fields":[{{"name":"a","type":{}}},{{"name":"b","type":"{}"}}]}})",
        i, doubling, i == 0 ? "int" : fmt::format("t{}", i - 1));
  }
  EXPECT_ERROR(ParseAvroSchema(doubling), "too many types");
  EXPECT_ERROR(ParseAvroSchema("{"), "malformed JSON");
  EXPECT_ERROR(AvroToArrowSchema(
                   R"({"type":"record","name":"a","fields":[{"name":"x","type":["int","long"]}]})"),
               "field 'x': a union of several types");
}

TEST(AvroArrow, WritesWhatSparkWrites) {
  const arrow::Schema schema(
      {field("n", arrow::int16(), false), field("d", arrow::decimal128(10, 2)), VariantField("v")});
  EXPECT_EQ(
      Unwrap(ArrowToAvroSchema(schema, "1-t")),
      R"({"type":"record","name":"_1_t_record","namespace":"hoodie._1_t","fields":[)"
      R"({"name":"n","type":"int"},{"name":"d","type":["null",{"type":"fixed",)"
      R"("name":"fixed","namespace":"hoodie._1_t._1_t_record.d","size":5,)"
      R"("logicalType":"decimal","precision":10,"scale":2}],"default":null},)"
      R"({"name":"v","type":["null",{"type":"record","name":"variant",)"
      R"("namespace":"hoodie._1_t._1_t_record.v","fields":[{"name":"metadata","type":"bytes"},)"
      R"({"name":"value","type":"bytes"}],"logicalType":"variant"}],"default":null}]})");
}

TEST(AvroArrow, KeepsVariantsAtAnyDepth) {
  const arrow::Schema schema({
      field("s", arrow::struct_({field("s", arrow::struct_({VariantField("inner")}))})),
      field("a", arrow::list(VariantField("element"))),
      field("m", arrow::map(arrow::utf8(), VariantField("value"))),
      field("day", arrow::date32(), false),
      field("at", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")),
      field("local", arrow::timestamp(arrow::TimeUnit::MILLI)),
      field("id", arrow::fixed_size_binary(16)),
  });
  const auto back = Unwrap(AvroToArrowSchema(Unwrap(ArrowToAvroSchema(schema, "t"))));
  EXPECT_TRUE(back->Equals(schema)) << back->ToString();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(ContainsVariant(*back->field(i))) << i;
}

TEST(AvroArrow, RefusesWhatAvroCannotHold) {
  const auto convert = [](const arrow::FieldVector& fields) {
    return ArrowToAvroSchema(arrow::Schema({field("s", arrow::struct_(fields))}), "t");
  };
  for (const std::string name : {"", "1a", "a.b", "é", "a\""}) {
    EXPECT_FALSE(IsLegalAvroName(name));
    EXPECT_ERROR(convert({field(name, arrow::utf8())}), "field 's': '" + name + "' cannot name");
  }
  EXPECT_ERROR(convert({VariantField("a"), VariantField("a")}), "two fields are named 'a'");
  EXPECT_ERROR(convert({field("a", arrow::uint64())}), "cannot hold the type uint64");
  EXPECT_ERROR(convert({field("a", arrow::map(arrow::int32(), arrow::utf8()))}), "must be strings");
}

constexpr std::string_view kBlockSchema = R"({"type":"record","name":"r","namespace":"n","fields":[
  {"name":"flag","type":["boolean","null"]},
  {"name":"cost","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
  {"name":"suit","type":{"type":"enum","name":"e","symbols":["x","y"]}},
  {"name":"s","type":["null",{"type":"record","name":"s","fields":[
    {"name":"n","type":"float"},
    {"name":"v","type":{"type":"record","name":"v","logicalType":"variant","fields":[
      {"name":"metadata","type":"bytes"},{"name":"value","type":"bytes"}]}}]}]},
  {"name":"m","type":{"type":"map","values":{"type":"array","items":["null","n.v"]}}}]})";

// The records were encoded by fastavro.
constexpr std::string_view kBlockHex =
    "000000030000000200000016000104fb2e020004026b040002024d025600026c"
    "00000000000f0204008000020000c03f026d027600";

TEST(AvroBlock, DecodesIntoColumns) {
  const auto batch = Unwrap(DecodeAvroBlock(FromHex(kBlockHex), kBlockSchema));
  const auto rows = Unwrap(batch->ToStructArray());
  const auto expected = Unwrap(arrow::json::ArrayFromJSONString(
      rows->type(), R"([[true, "-12.34", "y", null, [["k", [null, ["M", "V"]]], ["l", []]]],
                        [null, "1.28", "x", [1.5, ["m", "v"]], []]])"));
  EXPECT_TRUE(rows->Equals(*expected)) << rows->ToString();
  EXPECT_TRUE(ContainsVariant(*batch->schema()->GetFieldByName("m")));
}

TEST(AvroBlock, DamageGivesAnErrorOrValidColumns) {
  const std::string content = FromHex(kBlockHex);
  for (size_t i = 0; i < content.size(); ++i) {
    EXPECT_FALSE(DecodeAvroBlock(content.substr(0, i), kBlockSchema).ok()) << i;
    for (const char byte : {'\x00', '\x03', '\x7F', '\xFF'}) {
      std::string damaged = content;
      damaged[i] = byte;
      const auto batch = DecodeAvroBlock(damaged, kBlockSchema);
      if (batch.ok()) EXPECT_EQ((*batch)->num_rows(), 2);
    }
  }
}

/// An array of `blocks` blocks, each of as many items as bytes follow it.
std::string ArrayOfNothing(int blocks) {
  AvroWriter out;
  for (int left = blocks; left > 0; --left) out.Long(left);
  out.Long(0);
  return out.Finish();
}

std::string RecordOf(const std::string& type) {
  return R"({"type":"record","name":"r","fields":[{"name":"x","type":)" + type + "}]}";
}

TEST(AvroBlock, RefusesToExpandAFewBytesToGigabytes) {
  const auto decode = [](const std::string& items, const std::string& datum) {
    std::string content;
    for (const size_t number : {size_t{3}, size_t{1}, datum.size()}) {
      AppendBigEndian(static_cast<int32_t>(number), content);
    }
    return DecodeAvroBlock(content + datum, RecordOf(R"({"type":"array","items":)" + items + "}"));
  };
  EXPECT_ERROR(decode(R"("null")", ArrayOfNothing(5'000)), "expands beyond the limit");

  constexpr size_t kItems = 20'000;
  AvroWriter zeros;
  zeros.Long(kItems);
  zeros.Raw(std::string(kItems + 1, '\0'));
  const std::string datum = zeros.Finish();
  EXPECT_ERROR(decode(R"(["null",{"type":"fixed","name":"f","size":65535}])", datum), "expands");
  const std::string symbol(100'000, 'x');
  EXPECT_ERROR(decode(R"({"type":"enum","name":"e","symbols":[")" + symbol + R"("]})", datum),
               "expands");
  EXPECT_EQ(Unwrap(decode(R"(["null","double"])", datum))->num_rows(), 1);
}

TEST(AvroContainer, RefusesToExpandAFewBytesToGigabytes) {
  const std::string sync(16, 's');
  AvroWriter file;
  file.Raw("Obj\x01");
  file.Long(1);
  file.Bytes("avro.schema");
  file.Bytes(RecordOf(R"({"type":"array","items":"null"})"));
  file.Long(0);
  file.Raw(sync);
  file.Long(1);
  file.Bytes(ArrayOfNothing(10'000));
  file.Raw(sync);
  EXPECT_ERROR(ReadAvroContainer(file.view()), "expands beyond the limit");
}

TEST(AvroContainer, RefusesEveryTruncation) {
  constexpr std::string_view kSchema =
      R"({"type":"record","name":"r","fields":[{"name":"x","type":"double"}]})";
  const std::string file = Unwrap(WriteAvroContainer(kSchema, Datum::Members{{"x", 2.5}}));
  EXPECT_EQ(Unwrap(ReadAvroContainer(file))["x"].real(), 2.5);
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(ReadAvroContainer(file.substr(0, size)).ok()) << size;
  }
  EXPECT_ERROR(WriteAvroContainer(kSchema, Datum::Members{}), "x: the value does not fit");
}

}  // namespace
}  // namespace varlake::hudi
