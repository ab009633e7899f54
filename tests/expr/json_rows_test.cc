#include "varlake/expr/json_rows.h"

#include <arrow/array.h>
#include <arrow/extension/uuid.h>

#include "expr/rows.h"
#include "support/assertions.h"
#include "varlake/variant/arrow_type.h"

namespace varlake::test {
namespace {

using arrow::TimeUnit;

std::string Lines(const arrow::RecordBatch& batch) {
  ByteBuffer out;
  EXPECT_OK(WriteJsonLines(out, batch));
  return std::string(out.view());
}

TEST(JsonRows, WritesEveryTypeOfASlicedColumn) {
  const struct {
    std::shared_ptr<arrow::DataType> type;
    std::string value, json;
  } cases[] = {
      {arrow::null(), "null", "null"},
      {arrow::boolean(), "true", "true"},
      {arrow::int8(), "-128", "-128"},
      {arrow::uint16(), "65535", "65535"},
      {arrow::uint32(), "4294967295", "4294967295"},
      {arrow::int64(), "-9223372036854775808", "-9223372036854775808"},
      {arrow::uint64(), "18446744073709551615", "18446744073709551615"},
      {arrow::float16(), "1.5", "1.5"},
      {arrow::float32(), "0.1", "0.1"},
      {arrow::float64(), "1e7", "1.0E7"},
      {arrow::float64(), "NaN", R"("NaN")"},
      {arrow::decimal32(5, 4), R"("-0.0050")", "-0.0050"},
      {arrow::decimal64(12, 0), R"("120")", "120"},
      {arrow::decimal128(38, 1), "\"-" + std::string(37, '9') + ".9\"",
       "-" + std::string(37, '9') + ".9"},
      {arrow::decimal256(50, 2), '"' + std::string(48, '1') + ".10\"",
       std::string(48, '1') + ".10"},
      {arrow::utf8(), R"("a\"\n")", R"("a\"\n")"},
      {arrow::large_utf8(), R"("é")", R"("é")"},
      {arrow::utf8_view(), R"("longer than twelve")", R"("longer than twelve")"},
      {arrow::binary(), R"("abcd")", R"("YWJjZA==")"},
      {arrow::fixed_size_binary(3), R"("abc")", R"("YWJj")"},
      {arrow::dictionary(arrow::int8(), arrow::utf8()), R"("d")", R"("d")"},
      {arrow::dictionary(arrow::int32(), arrow::int64()), "5", "5"},
      {arrow::date32(), "-1", R"("1969-12-31")"},
      {arrow::date64(), "86400000", R"("1970-01-02")"},
      {arrow::time32(TimeUnit::MILLI), "36000000", R"("10:00:00")"},
      {arrow::time64(TimeUnit::MICRO), "10010", R"("00:00:00.01001")"},
      {arrow::time64(TimeUnit::NANO), "1", R"("00:00:00.000000001")"},
      {arrow::timestamp(TimeUnit::MILLI, "UTC"), "-500", R"("1969-12-31 23:59:59.5+00:00")"},
      {arrow::timestamp(TimeUnit::NANO), "1", R"("1970-01-01 00:00:00.000000001")"},
      {arrow::duration(TimeUnit::SECOND), "90", "90"},
      {arrow::list(arrow::int32()), "[1, null]", "[1,null]"},
      {arrow::large_list(arrow::utf8()), "[]", "[]"},
      {arrow::list_view(arrow::int32()), "[1]", "[1]"},
      {arrow::fixed_size_list(arrow::int32(), 2), "[1, 2]", "[1,2]"},
      {arrow::map(arrow::utf8(), arrow::int32()), R"([["a", 1], ["b", null]])",
       R"({"a":1,"b":null})"},
      {arrow::map(arrow::date32(), arrow::int32()), "[[0, 1]]", R"({"1970-01-01":1})"},
      {arrow::struct_({arrow::field("a\"", arrow::int32()), arrow::field("b", arrow::null())}),
       "[1, null]", R"({"a\"":1,"b":null})"},
  };
  for (const auto& [type, value, json] : cases) {
    const Rows rows = RowsOf(ArrayOf(type, fmt::format("[{0}, null, {0}]", value))->Slice(1));
    EXPECT_EQ(Lines(*rows.stored), "{\"x\":null}\n{\"x\":" + json + "}\n") << *type;
  }
}

TEST(JsonRows, WritesAUuidAsText) {
  const auto bytes = ArrayOf(arrow::fixed_size_binary(16), R"(["0123456789:;<=>?"])");
  EXPECT_EQ(Lines(*RowsOf(arrow::ExtensionType::WrapArray(arrow::extension::uuid(), bytes)).stored),
            "{\"x\":\"30313233-3435-3637-3839-3a3b3c3d3e3f\"}\n");
}

TEST(JsonRows, NestsVariantsAtAnyDepth) {
  const std::string row = R"({"v":{"a":[1.5,null]},"s":{"v":"t"},"a":[{},2],"m":{"k":{"b":true}}})";
  const Rows rows =
      Rows::Of("v variant, s struct<v: variant>, a array<variant>, m map<string, variant>", {row});
  EXPECT_EQ(Lines(*rows.stored), row + "\n");
}

TEST(JsonRows, AMalformedVariantLeavesOnlyWholeRows) {
  const auto values = ArrayOf(
      UnshreddedType(), R"([["\u0001\u0000\u0000", "\u0004"], ["\u0001\u0000\u0000", "\u0018"]])");
  ByteBuffer out;
  EXPECT_ERROR(WriteJsonLines(
                   out, *arrow::RecordBatch::Make(arrow::schema({VariantField("v")}), 2, {values})),
               "column 'v': [MALFORMED_VARIANT]");
  EXPECT_EQ(out.view(), "{\"v\":true}\n");
}

}  // namespace
}  // namespace varlake::test
