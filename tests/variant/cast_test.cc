#include <arrow/api.h>

#include "variant/variant_testing.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake::test {
namespace {

using ::testing::HasSubstr;

std::string Stored(std::string_view json, std::string_view type) {
  return Get(FromJson(json), "$", type, CastMode::kLossless);
}

TEST(LosslessCast, TakesWhatFits) {
  const std::array<std::string, 3> cases[] = {
      {"1.0", "int", "1"},
      {"1e3", "int", "1000"},
      {R"("12")", "int", "12"},
      {"1", "boolean", "true"},
      {"1.500", "decimal(2,1)", "1.5"},
      {"1.005e0", "decimal(4,3)", "1.005"},
      {"0.1", "float", "0.1"},
      {"1152921504606846976", "double", "1.152921504606847E18"},
      {"1152921504606847000", "double", "1.152921504606847E18"},
      {R"("-inf")", "float", "-Infinity"},
      {R"("2024-02-29T00:00:00Z")", "date", "2024-02-29"},
      {R"("2024-02-29T01:02:03.123456000+01:00")", "timestamp", "2024-02-29 00:02:03.123456"},
      {R"("2024-02-29T01:02:03Z")", "timestamp_ntz", "2024-02-29 01:02:03"},
      {"1.5", "timestamp", "1970-01-01 00:00:01.5"},
      {R"({"a":1})", "string", R"({"a":1})"},
      {R"({"a":1,"undeclared":2})", "struct<a: int, b: int>", "{1, null}"},
      {"null", "int", "NULL"}};
  for (const auto& [json, type, expected] : cases) EXPECT_EQ(Stored(json, type), expected) << json;
}

TEST(LosslessCast, RefusesWhatAPlainCastWouldChange) {
  const std::pair<std::string, std::string> cases[] = {
      {"1.5", "int"},
      {"1700000000000", "timestamp"},
      {"15e-1", "bigint"},
      {"9.223372036854775808e18", "bigint"},
      {"2", "boolean"},
      {"0.5e0", "boolean"},
      {"1.55", "decimal(2,1)"},
      {"155e-2", "decimal(2,1)"},
      {R"("1.5000001")", "decimal(2,1)"},
      {"1e39", "float"},
      {"1e-50", "float"},
      {R"("1e400")", "double"},
      {"16777217", "float"},
      {"9007199254740993", "double"},
      {R"("2024-02-29 00:00:01")", "date"},
      {R"("2024-02-29 00:00:00+01:00")", "date"},
      {R"("2024-02-29 junk")", "date"},
      {R"("2024-02-29 00:00:00.0000001")", "timestamp"},
      {R"("12:00:00")", "timestamp"},
      {"1.0000001", "timestamp"},
      {"1e-7", "timestamp"},
      {R"("2024-02-29 00:00:00+01:00")", "timestamp_ntz"},
      {R"("12:00:00.0000001")", "time"}};
  for (const auto& [json, type] : cases) {
    EXPECT_THAT(Stored(json, type), HasSubstr("cannot be cast to " + type + " without loss"));
    EXPECT_THAT(Get(FromJson(json), "$", type), ::testing::Not(HasSubstr("INVALID"))) << json;
  }
}

TEST(LosslessCast, RefusesToCutTypedValues) {
  const Encoded noon = {Primitive(VariantType::kTimestamp, 43'200'500'000, 8)};
  EXPECT_THAT(Get(noon, "$", "date", CastMode::kLossless), HasSubstr("without loss"));
  EXPECT_THAT(Get(noon, "$", "bigint", CastMode::kLossless), HasSubstr("without loss"));
  const Encoded nanos = {Primitive(VariantType::kTimestampNanos, 1, 8)};
  EXPECT_THAT(Get(nanos, "$", "timestamp", CastMode::kLossless), HasSubstr("without loss"));
  const Encoded binary = {Primitive(VariantType::kBinary, 1, 4) + "\xFF"};
  EXPECT_THAT(Get(binary, "$", "string", CastMode::kLossless), HasSubstr("without loss"));
  EXPECT_EQ(Get(binary, "$", "string"), "\uFFFD");
}

TEST(Cast, ErrorsNameThePathTheValueAndTheType) {
  EXPECT_THAT(Stored(R"({"s":{"odd key":[1,1.5]}})", "struct<s: map<string, array<int>>>"),
              ::testing::StartsWith(R"($.s["odd key"][1]: [INVALID_VARIANT_CAST] the value '1.5' )"
                                    "cannot be cast to int without loss"));
  EXPECT_THAT(Get(FromJson(R"("x")"), "$", "array<int>"),
              ::testing::StartsWith(
                  R"([INVALID_VARIANT_CAST] the value '"x"' cannot be cast to array<int>)"));
}

TEST(Cast, TypesThatSparkLacks) {
  const Encoded time = {Primitive(VariantType::kTime, 10010, 8)};
  const Encoded instant = {Primitive(VariantType::kTimestampNanos, -1, 8)};
  const Encoded local = {Primitive(VariantType::kTimestampNtzNanos, 1999, 8)};
  const std::tuple<Encoded, std::string, std::string> cases[] = {
      {time, "string", "00:00:00.01001"},
      {time, "time", "00:00:00.01001"},
      {time, "bigint", "NULL"},
      {time, "timestamp", "NULL"},
      {FromJson(R"(" 1:02:03.5 ")"), "time", "01:02:03.5"},
      {FromJson(R"("2024-01-01 01:02:03")"), "time", "NULL"},
      {instant, "string", "1969-12-31 23:59:59.999999999"},
      {instant, "timestamp", "1969-12-31 23:59:59.999999"},
      {instant, "date", "1969-12-31"},
      {instant, "bigint", "-1"},
      {instant, "double", "-1.0E-9"},
      {instant, "decimal(10,9)", "-0.000000001"},
      {local, "timestamp_ntz", "1970-01-01 00:00:00.000001"},
      {local, "bigint", "NULL"}};
  for (const auto& [value, type, expected] : cases) {
    EXPECT_EQ(Get(value, "$", type, CastMode::kTry), expected) << type;
  }
  EXPECT_EQ(Unwrap(SchemaOf({Array({time.value})})), "ARRAY<TIME>");
  EXPECT_EQ(Unwrap(SchemaOf({Array({instant.value, local.value})})), "ARRAY<TIMESTAMP_NANOS>");
}

TEST(Cast, BuildsBatchAfterBatch) {
  const auto field =
      Unwrap(ParseType("struct<b: boolean, s: string, a: array<variant>, m: map<string, int>>"));
  const auto caster = Unwrap(VariantCaster::Make(field, CastMode::kTry));
  const std::pair<std::string, std::string> rows[] = {
      {R"({"b":true,"s":"x","a":[{"k":1},null],"m":{"p":1,"q":"?"}})",
       R"({true, x, [{"k":1}, null], {p -> 1, q -> null}})"},
      {"7", "NULL"},
      {R"({"a":[],"m":7})", "{null, null, [], null}"}};
  for (const int64_t length : {20, 0, 1, 5}) {
    for (int64_t i = 0; i < length; ++i) {
      const Encoded row = FromJson(rows[i % 3].first);
      const Variant variant = Unwrap(row.Open());
      ASSERT_OK(caster->Append(variant.metadata, variant.value));
    }
    const auto array = Unwrap(caster->Finish());
    ASSERT_OK(array->ValidateFull());
    ASSERT_EQ(array->length(), length);
    for (int64_t i = 0; i < length; ++i) EXPECT_EQ(Show(*field, *array, i), rows[i % 3].second);
  }
}

TEST(Cast, VariantsComeOutUnshreddedWithTheirOwnKeys) {
  const auto shredded = arrow::struct_(
      {arrow::field("metadata", arrow::binary()), arrow::field("typed_value", arrow::int64())});
  const auto target = arrow::field("", arrow::struct_({VariantField("v", shredded)}));
  const auto caster = Unwrap(VariantCaster::Make(target, CastMode::kStrict));
  const Encoded row = FromJson(R"({"other":1,"v":{"k":2}})");
  ASSERT_OK(caster->Append(Unwrap(row.Open()).metadata, Unwrap(row.Open()).value));
  const auto array = Unwrap(caster->Finish());
  ASSERT_OK(array->ValidateFull());
  EXPECT_TRUE(array->type()->Equals(arrow::struct_({VariantField("v")}), true));
  const arrow::BinaryArray metadata(array->data()->child_data[0]->child_data[0]);
  EXPECT_EQ(metadata.GetView(0), Metadata({"k"}));
}

}  // namespace
}  // namespace varlake::test
