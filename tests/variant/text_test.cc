// The small languages: paths, types and timestamps.

#include <arrow/type.h>

#include <chrono>

#include "variant/variant_testing.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/datetime.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/path.h"

namespace varlake::test {
namespace {

TEST(Path, MayLeaveOutTheRoot) {
  const std::pair<std::string, VariantPath> cases[] = {{"$", {}},
                                                       {"a.b[0]", {"a", "b", 0U}},
                                                       {"$.a.b[0]", {"a", "b", 0U}},
                                                       {R"($["odd.name"].b)", {"odd.name", "b"}},
                                                       {"['x y'][2]", {"x y", 2U}},
                                                       {"_id.$oid", {"_id", "$oid"}},
                                                       {"$oid", {"$oid"}}};
  for (const auto& [text, path] : cases) EXPECT_EQ(Unwrap(ParsePath(text)), path) << text;
  for (const char* text : {"", ".a", "a.", "a..b", "a[", "a[-1]", "a[99999999999999999999]"}) {
    EXPECT_ERROR(ParsePath(text), "[INVALID_VARIANT_GET_PATH] '" + std::string(text) + "'");
    EXPECT_TRUE(IsUsageError(ParsePath(text).status()));
  }
}

TEST(Path, PrintsWhatItReadsBack) {
  const VariantPath path = {"a", "odd.name", 0U, "", "q\"", "it's", "'\"", "7"};
  EXPECT_EQ(PathToString(path), R"($.a["odd.name"][0][""]['q"']["it's"].'"["7"])");
  EXPECT_EQ(Unwrap(ParseJsonPath(PathToString(path))), path);
}

TEST(Ddl, ReadsAliasesAndPrintsOneSpelling) {
  const std::pair<std::string, std::string> cases[] = {
      {" BYTE ", "tinyint"},
      {"short", "smallint"},
      {"Integer", "int"},
      {"long", "bigint"},
      {"real", "float"},
      {"dec", "decimal(10,0)"},
      {"numeric ( 7 )", "decimal(7,0)"},
      {"timestamp_ltz", "timestamp"},
      {"MAP<STRING,ARRAY<ARRAY<VARIANT>>>", "map<string, array<array<variant>>>"},
      {"struct<>", "struct<>"},
      {"struct<A date,`b ``c`:decimal(9,2)>", "struct<A: date, `b ``c`: decimal(9,2)>"}};
  for (const auto& [text, printed] : cases) {
    EXPECT_EQ(TypeToString(*Unwrap(ParseType(text))), printed);
    EXPECT_TRUE(Unwrap(ParseType(printed))->Equals(Unwrap(ParseType(text)), true));
  }
}

TEST(Ddl, ReadsColumns) {
  const arrow::Schema expected({arrow::field("at", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")),
                                arrow::field("s", arrow::struct_({VariantField("inner")})),
                                arrow::field("a b", arrow::list(VariantField("element")))});
  const arrow::Schema parsed(
      Unwrap(ParseColumns("at timestamp, s struct<inner: variant>,\n`a b` array<variant>")));
  EXPECT_TRUE(parsed.Equals(expected, true)) << parsed.ToString(true);
}

TEST(Ddl, LeavesWhatFollowsAType) {
  const std::pair<std::string, std::string> cases[] = {
      {"int", "<5"}, {"decimal", " as d"}, {"decimal(5,2)", ")"}, {"array<int>", ">= x"}};
  for (const auto& [type, rest] : cases) {
    const std::string whole = type + rest;
    std::string_view text = whole;
    EXPECT_TRUE(Unwrap(TakeType(text))->Equals(Unwrap(ParseType(type))));
    EXPECT_EQ(text, rest);
  }
}

TEST(Ddl, SaysWhatIsWrong) {
  std::string deep = "a ";
  for (int i = 0; i < 100'000; ++i) deep += "array<";
  const std::pair<std::string, std::string> cases[] = {
      {"", "expected a name"},
      {"a", "expected a type but found nothing more"},
      {"a int,", "expected a name"},
      {"a int b int", "expected the end of the type but found 'b int'"},
      {"a text", "[UNSUPPORTED_DATATYPE] there is no type 'text'"},
      {"a array<int", "expected '>'"},
      {"a map<string>", "expected ','"},
      {"`a int", "expected '`'"},
      {"a int, a int", "'a' is declared twice"},
      {"a decimal(2,3)", "at least its scale"},
      {"a decimal(0)", "at least 1"},
      {"a decimal(99999999999999999999)", "at most 38"},
      {deep, "nested deeper"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_ERROR(ParseColumns(text), cause);
    EXPECT_TRUE(IsUsageError(ParseColumns(text).status()));
  }
}

TEST(IsoTimestamp, GivesUtcMicroseconds) {
  constexpr int64_t kLeapDay = 1'709'164'800'000'000;
  const std::pair<std::string, int64_t> cases[] = {
      {"2024-02-29T00:00:00Z", kLeapDay},
      {"2024-02-29t00:00:00z", kLeapDay},
      {"2024-02-29 00:00", kLeapDay},
      {"2024-02-29T05:30:00+05:30", kLeapDay},
      {"2024-02-29T05:30+0530", kLeapDay},
      {"2024-02-28T16:00:00-08", kLeapDay},
      {"2024-02-29T00:00:00,5", kLeapDay + 500'000},
      {"2024-02-29T00:00:00.123456789Z", kLeapDay + 123'456},
      {"2024-02-28T23:59:60.5Z", kLeapDay - 1},
      {"1969-12-31T23:59:59.999999", -1},
      {"0000-01-01T00:00:00Z", -62'167'219'200'000'000}};
  for (const auto& [text, micros] : cases) EXPECT_EQ(ParseIsoTimestamp(text), micros) << text;
}

TEST(IsoTimestamp, RefusesEverythingElse) {
  for (const char* text : {"",
                           "2024",
                           "2024-02-29",
                           "2024-02-29T",
                           "2024-02-29T01",
                           "2023-02-29T00:00:00",
                           "2024-13-01T00:00:00",
                           "2024-2-29T00:00:00",
                           "2024-02-29T24:00:00",
                           "2024-02-29T00:60:00",
                           "2024-02-29T00:00:61",
                           "2024-02-29T00:00:",
                           "2024-02-29T00:00:00.",
                           "2024-02-29T00:00:000",
                           "2024-02-29T00:00:00+1",
                           "2024-02-29T00:00:00+01:",
                           "2024-02-29T00:00:00+24:00",
                           "2024-02-29T00:00:00Zx",
                           "2024-02-29T00:00:00 UTC",
                           " 2024-02-29T00:00:00"}) {
    EXPECT_EQ(ParseIsoTimestamp(text), std::nullopt) << text;
  }
}

TEST(Dates, AgreeWithTheStandardCalendar) {
  for (int32_t days = -719'528; days < 2'932'897; days += 997) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
    const std::string text =
        fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                    static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
    ASSERT_EQ(FormatDate(days), text);
    ASSERT_EQ(ParseDate(text)->value, days);
  }
}

TEST(Dates, ATimeAloneIsToday) {
  const auto today = [] {
    const auto now = std::chrono::system_clock::now();
    return std::chrono::floor<std::chrono::days>(now).time_since_epoch().count();
  };
  const int64_t before = today();
  const int64_t micros = ParseTimestamp("T1:00")->value - 3600 * kMicrosPerSecond;
  EXPECT_THAT(micros, ::testing::AnyOf(before * kMicrosPerDay, today() * kMicrosPerDay));
  EXPECT_FALSE(ParseTimestampNtz("1:00"));
}

}  // namespace
}  // namespace varlake::test
