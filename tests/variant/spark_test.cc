// Against what real Spark was recorded doing. Each deliberate difference states our own result.

#include <set>

#include "variant/variant_testing.h"
#include "varlake/variant/builder.h"
#include "varlake/variant/json_parser.h"

namespace varlake::test {
namespace {

using ::testing::HasSubstr;
using SparkRecordings = SharedDataTest;

constexpr ParseJsonOptions kLikeSpark = {.key_order = KeyOrder::kUtf16};

Result<std::string> Reprinted(std::string_view json) {
  JsonParser parser(kLikeSpark);
  ARROW_RETURN_NOT_OK(AsParseJsonError(parser.Parse(json).status()));
  return ToJson(FromJson(json, kLikeSpark));
}

void ExpectParsedAsRecorded(const Recording& row, const std::string& prefix,
                            ParseJsonOptions options) {
  const Encoded parsed = FromJson(row.at("json"), options);
  EXPECT_EQ(ToHex(parsed.metadata), row.at(prefix + "metadata"));
  EXPECT_EQ(ToHex(parsed.value), row.at(prefix + "value"));
  EXPECT_EQ(Unwrap(SchemaOf(parsed)), row.at(prefix + "schema_of_variant"));
  // Spark overflows its stack on printing the deepest array, which is its own JSON text.
  const bool overflowed = row.at("id") == "depth/1";
  EXPECT_EQ(Unwrap(ToJson(parsed)), row.at(overflowed ? "json" : prefix + "to_json"));
}

TEST_F(SparkRecordings, ParseJson) {
  const std::map<std::string, std::string> ours = {
      // Spark turns a lone surrogate into '?'.
      {"string/14", "\"\uFFFD\""},
      {"string/15", "\"\uFFFDx\""},
      {"string/16", "\"\uFFFD\uFFFD\""},
      {"key_order/3", "{\"a\":2,\"\uFFFD\":1}"},
      {"key_order/4", "{\"?\":2,\"\uFFFD\":1}"},
      // Spark's JSON library refuses a number of over 1,000 digits.
      {"integer/27", "\"Infinity\""}};
  const auto rows = ReadRecordings(SharedData("spark/parse_json.jsonl"));
  ASSERT_GE(rows.size(), 187);
  for (const Recording& row : rows) {
    const std::string& id = row.at("id");
    SCOPED_TRACE(id);
    if (ours.contains(id)) {
      EXPECT_EQ(Unwrap(Reprinted(row.at("json"))), ours.at(id));
    } else if (id.starts_with("trailing_text/")) {  // Spark mostly ignores it.
      EXPECT_ERROR(Reprinted(row.at("json")), "MALFORMED_RECORD_IN_PARSING");
    } else if (row.contains("error")) {
      EXPECT_ERROR(Reprinted(row.at("json")), "[" + row.at("error") + "]");
      if (row.at("cause").starts_with("VARIANT_")) {
        EXPECT_ERROR(Reprinted(row.at("json")), row.at("cause"));
      }
    } else {
      ExpectParsedAsRecorded(row, "", kLikeSpark);
    }
    if (row.contains("allow_duplicate_keys.value")) {
      ExpectParsedAsRecorded(row, "allow_duplicate_keys.",
                             {DuplicateKeys::kLastWins, KeyOrder::kUtf16});
    }
  }
}

/// Our result where it is not Spark's. An error is its class in brackets.
std::optional<std::string> OurOwnResult(const Recording& row) {
  static const std::map<std::pair<std::string, std::string>, std::string> by_input_and_path = {
      // Spark's binary search misses keys that are in the specification's order.
      {{"keys k00.., U+FF21, U+1F600, 32 fields in utf-8 order", "$.😀"}, "31"},
      {{"keys k00.., U+FF21, U+1F600, 33 fields in utf-8 order", "$.😀"}, "32"},
      // Spark refuses these valid values.
      {{"time 00:00:01", "$"}, R"("00:00:01")"},
      {{"time 00:00:01", "$.a"}, "NULL"},
      {{"timestamp_nanos 1", "$"}, R"("1970-01-01 00:00:00.000000001+00:00")"},
      {{"timestamp_nanos 1", "$.a"}, "NULL"},
      {{"timestamp_ntz_nanos 1", "$"}, R"("1970-01-01 00:00:00.000000001")"},
      {{"timestamp_ntz_nanos 1", "$.a"}, "NULL"},
      {{R"({"a":1,"t":time})", "$"}, R"({"a":1,"t":"00:00:00"})"},
      {{"decimal4 with scale 10", "$"}, "0.0000000001"},
      {{"decimal4 with 10 digits", "$"}, "2147483647"},
      // Spark looks at no more than the first byte of a scalar that a path steps into.
      {{"int32 cut short", "$.a"}, "[MALFORMED_VARIANT]"},
      {{"short string cut short", "$.a"}, "[MALFORMED_VARIANT]"},
      {{"decimal16 with scale 39", "$.a"}, "[MALFORMED_VARIANT]"}};
  // Spark throws NumberFormatException.
  if (row.at("path") == "$.a.b[2147483648]") return "[INVALID_VARIANT_GET_PATH]";
  // Both refuse it, but Spark knows the type.
  if (row.at("type") == "interval day") return "[UNSUPPORTED_DATATYPE]";
  const auto found = by_input_and_path.find({row.at("input"), row.at("path")});
  return found == by_input_and_path.end() ? std::nullopt : std::optional(found->second);
}

void ExpectGetAsRecorded(const Recording& row, const std::string& function, CastMode mode) {
  const bool failed = row.contains(function + ".error");
  const std::string spark =
      failed ? "[" + row.at(function + ".error") + "]" : row.at(function + ".value");
  const std::optional<std::string> own = OurOwnResult(row);
  EXPECT_NE(own, spark) << "this is no difference";
  const Encoded input = {FromHex(row.at("value")), FromHex(row.at("metadata"))};
  const std::string result = Get(input, row.at("path"), row.at("type"), mode);
  if (own ? own->starts_with('[') : failed) {
    EXPECT_THAT(result, HasSubstr(own.value_or(spark)));
  } else {
    EXPECT_EQ(result, own.value_or(spark));
  }
}

TEST_F(SparkRecordings, VariantGet) {
  const auto rows = ReadRecordings(SharedData("spark/variant_get.jsonl"));
  ASSERT_GE(rows.size(), 1534);
  for (const Recording& row : rows) {
    SCOPED_TRACE(row.at("input") + " at " + row.at("path") + " as " + row.at("type"));
    ExpectGetAsRecorded(row, "variant_get", CastMode::kStrict);
    ExpectGetAsRecorded(row, "try_variant_get", CastMode::kTry);
  }
}

/// Floating-point results are recorded as Python prints them.
std::string Comparable(const std::string& text, const std::string& type) {
  if (text == "NULL" || (type != "float" && type != "double")) return text;
  const double value = std::strtod(text.c_str(), nullptr);
  return type == "float" ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

void ExpectCastsAsRecorded(const Recording& row, const std::set<std::string>& types) {
  // Spark takes these for numbers too large for any decimal.
  const bool is_large_zero = row.at("input") == "string 0e38" || row.at("input") == "string 0e100";
  for (const std::string& type : types) {
    const std::string expected = row.contains("casts." + type) ? row.at("casts." + type) : "NULL";
    const std::string result = Get({FromHex(row.at("value"))}, "$", type, CastMode::kTry);
    SCOPED_TRACE(type);
    if (expected == "today") {
      EXPECT_NE(result, "NULL");
    } else if (is_large_zero && type.starts_with("decimal")) {
      EXPECT_THAT(result, ::testing::MatchesRegex("0(\\.0+)?"));
    } else {
      EXPECT_EQ(Comparable(result, type), Comparable(expected, type));
    }
  }
}

TEST(SparkEdges, CastsSchemasAndCopies) {
  const auto rows = ReadRecordings(VARLAKE_SOURCE_DIR "/tests/variant/spark_edges.jsonl");
  std::set<std::string> types;
  for (const Recording& row : rows) {
    for (const auto& [name, result] : row) {
      if (name.starts_with("casts.")) types.insert(name.substr(6));
    }
  }
  ASSERT_GE(types.size(), 14);
  for (const Recording& row : rows) {
    SCOPED_TRACE(row.at("input"));
    ExpectCastsAsRecorded(row, types);
    const Encoded input = {FromHex(row.at("value"))};
    EXPECT_EQ(Unwrap(SchemaOf(input)), row.at("schema"));
    if (!row.contains("to_json")) continue;
    EXPECT_EQ(Unwrap(ToJson(input)), row.at("to_json"));
    VariantBuilder copy;
    ASSERT_OK(copy.AppendCopy({}, Unwrap(input.Open()).value));
    EXPECT_EQ(ToHex(copy.value()), row.at("copy"));
  }
}

}  // namespace
}  // namespace varlake::test
