#include <arrow/array.h>

#include <random>
#include <regex>

#include "expr/rows.h"
#include "support/assertions.h"

namespace varlake::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Evaluation, LogicHasThreeValues) {
  std::vector<std::string> pairs;
  for (const std::string p : {"true", "false", "null"}) {
    for (const char* q : {"true", "false", "null"}) {
      pairs.push_back(R"({"p":)" + p + R"(,"q":)" + q + "}");
    }
  }
  const Rows rows = Rows::Of("p boolean, q boolean", pairs);
  EXPECT_EQ(rows.Select("p and q"), "true false NULL false false false NULL false NULL");
  EXPECT_EQ(rows.Select("p or q"), "true true true true false NULL true NULL NULL");
  EXPECT_EQ(rows.Select("not q"), "false true NULL false true NULL false true NULL");
  EXPECT_EQ(rows.Select("p <=> q"), "true false false false true false false false true");
  EXPECT_EQ(rows.Where("p <=> null"), "6 7 8");
  EXPECT_EQ(rows.Where("p and q"), "0");
  EXPECT_EQ(rows.Where("not (p and q)"), "1 3 4 5 7");
}

TEST(Evaluation, DecidedRowsCauseNoError) {
  const Rows rows = Rows::OfVariants(
      {R"({"k":"s","v":"x"})", R"({"k":"n","v":4})", R"({"v":"y"})", R"({"k":"n","v":0})"}, "auto");
  EXPECT_EQ(rows.Where("data:k = 'n' and data:v::int > 1"), "1");
  EXPECT_EQ(rows.Where("not data:k <=> 'n' or data:v::int = 0 or 8 / data:v::int = 3"), "0 2 3");
  EXPECT_THAT(rows.Where("data:v::int > 1"),
              AllOf(HasSubstr("INVALID_VARIANT_CAST"), HasSubstr("row 0"), HasSubstr("'data'")));
  EXPECT_THAT(rows.Where("data:k = 'n' and 8 / data:v::int = 2"),
              HasSubstr("row 3: [DIVIDE_BY_ZERO]"));
}

TEST(Evaluation, AVariantComparesByItsOwnKindUnderEveryLayout) {
  std::vector<std::string> documents = {"", "{}"};
  for (const std::string value : {"null", "450", "450.0", "4.5e2", R"("450")", "450.5", R"("x")",
                                  "true", "false", "[450]", R"("2024-02-29T10:00:00+01:00")"}) {
    documents.push_back(R"({"n":)" + value + "}");
  }
  const std::pair<std::string, std::string> cases[] = {
      {"data:n = 450", "3 4 5 6"},
      {"data:n = '450'", "3 4 5 6"},
      {"450 < data:n", "7"},
      {"data:n != 450", "7 8 9 10 11 12"},
      {"not data:n > 450", "3 4 5 6"},
      {"data:n between 450.25 and 451", "7"},
      {"data:n in ('x', true)", "8 9"},
      {"data:n", "9"},
      {"not data:n", "10"},
      {"data:n like '4%'", "6"},
      {"data:n is null", "0 1"},
      {"cast_fails(data:n, 'int')", "8 11 12"},
      {"not cast_fails(data:n, 'tinyint')", "0 1 2 9 10"},
      {"data:n <=> null", "0 1 2"},
      {"data:n = timestamp '2024-02-29 09:00:00'", "12"},
      {"data:n > date '2024-02-29'", "12"},
      {"data:n = data:n", "3 4 5 6 7 8 9 10 12"},
      {"try_cast(data:n as bigint) = 450", "3 4 5 6 7"},
  };
  for (const char* layout : {"off", "n bigint", "n string", "n decimal(9,1)", "n boolean"}) {
    const Rows rows = Rows::OfVariants(documents, layout);
    for (const auto& [filter, kept] : cases) {
      EXPECT_EQ(rows.Where(filter), kept) << filter << " under " << layout;
    }
  }
}

TEST(Evaluation, AFullyTypedPathComparesAsAResidualOneDoes) {
  const std::vector<std::string> documents = {R"({"i":1,"s":"450","d":0.1,"b":true})", "{}", "",
                                              R"({"i":2,"s":"abc","d":1.5,"b":false})"};
  for (const char* layout : {"off", "i int, s string, d decimal(9,1), b boolean"}) {
    const Rows rows = Rows::OfVariants(documents, layout);
    EXPECT_EQ(rows.Select("data:i >= 1.5"), "false NULL NULL true") << layout;
    EXPECT_EQ(rows.Select("data:i != 'one'"), "true NULL NULL true") << layout;
    EXPECT_EQ(rows.Select("data:s < 500"), "true NULL NULL NULL") << layout;
    EXPECT_EQ(rows.Select("data:d = 1e-1"), "true NULL NULL false") << layout;
    EXPECT_EQ(rows.Select("data:d < data:i"), "true NULL NULL true") << layout;
    EXPECT_EQ(rows.Select("not data:b"), "false NULL NULL true") << layout;
  }
}

TEST(Evaluation, NumbersCompareExactlyAcrossTypes) {
  const Rows longs = RowsOf(ArrayOf(
      arrow::int64(), "[9007199254740992, 9007199254740993, 9223372036854775807, -1, -2, null]"));
  EXPECT_EQ(longs.Where("x = 9007199254740992e0"), "0");
  EXPECT_EQ(longs.Where("x < 9223372036854775807e0"), "0 1 2 3 4");
  EXPECT_EQ(longs.Where("x <= -1.5"), "4");
  EXPECT_EQ(longs.Where("x = '-1.5'"), "");
  EXPECT_EQ(longs.Where("x > -99999999999999999999 and x < 'nan'::double"), "0 1 2 3 4");
  EXPECT_EQ(longs.Where("x = x::double"), "0 3 4");

  const Rows reals = RowsOf(ArrayOf(arrow::float64(), "[9007199254740992, 0.1, NaN, -Inf, null]"));
  EXPECT_EQ(reals.Where("x = 9007199254740993"), "");
  EXPECT_EQ(reals.Where("x = 0.1"), "1");
  EXPECT_EQ(reals.Where("x >= 9007199254740992"), "0 2");
  EXPECT_EQ(reals.Where("x = 'NaN'"), "2");

  const Rows unsigned_longs = RowsOf(ArrayOf(arrow::uint64(), "[18446744073709551615, 0]"));
  EXPECT_EQ(unsigned_longs.Where("x > -1"), "0 1");
  EXPECT_EQ(unsigned_longs.Select("x + 1"), "18446744073709551616 1");
  EXPECT_EQ(unsigned_longs.Select("-x"), "-18446744073709551615 0");

  const Rows fractions = Rows::Of("x decimal(38,37)", {R"({"x":1})", R"({"x":-0.5})"});
  EXPECT_EQ(fractions.Where("x < " + std::string(38, '9')), "0 1");
  EXPECT_EQ(fractions.Where("x = 1 or x = -5e-1"), "0 1");
}

TEST(Evaluation, TextBesideADateOrTimestampIsReadAsOne) {
  const Rows days = RowsOf(ArrayOf(arrow::date32(), "[19782, 19783, -1]"));
  EXPECT_EQ(days.Where("x = '2024-02-29'"), "0");
  EXPECT_EQ(days.Where("'2024-2-29' = x"), "0");
  EXPECT_EQ(days.Where("x >= '2024-02-29 00:00:01'"), "1");
  EXPECT_EQ(days.Where("x < timestamp '1969-12-31 12:00:00'"), "2");
  const Rows nanos = RowsOf(ArrayOf(arrow::timestamp(arrow::TimeUnit::NANO), "[1000, 1001]"));
  EXPECT_EQ(nanos.Where("x = '1970-01-01 00:00:00.000001001'"), "1");
  EXPECT_EQ(nanos.Where("x = timestamp '1970-01-01 00:00:00.000001'"), "0");
}

TEST(Evaluation, ALongInListAgreesWithEquality) {
  const Rows rows = Rows::OfVariants({"1", "2.5", "3e0", R"("4")", "5", R"("a")", R"("b")", "true",
                                      "null", "[1]", R"("2024-02-29")", R"("1.0")", R"("5.0")", ""},
                                     "off");
  std::vector<std::string> members = {"1", "2.5e0", "3", "4", "'5'", "'a'", "date '2024-02-29'"};
  for (int i = 0; i < 20; ++i) members.push_back(std::to_string(100 - i));
  for (const char* last : {"false", "null"}) {
    std::string in = std::string("data in (") + last;
    std::string ors = std::string("data = ") + last;
    for (const std::string& member : members) {
      in += ", " + member;
      ors += " or data = " + member;
    }
    EXPECT_EQ(rows.Select(in + ")"), rows.Select(ors));
    EXPECT_EQ(rows.Where(in + ")"), "0 1 2 3 4 5 10 11");
  }
}

TEST(Evaluation, LikeAgreesWithARegularExpression) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): repeatable
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 7, ' ');
    for (char& c : text) c = letters[random() % letters.size()];
    return text;
  };
  // The regular expression sees `e` where the filter sees a letter of two bytes.
  const auto accented = [](const std::string& text) {
    std::string out;
    for (const char c : text) out += c == 'e' ? "é" : std::string(1, c);
    return out;
  };
  std::vector<std::string> words;
  std::vector<std::string> documents;
  for (int i = 0; i < 60; ++i) {
    words.push_back(word("ae"));
    documents.push_back(R"({"s":")" + accented(words.back()) + R"("})");
  }
  const Rows rows = Rows::Of("s string", documents);
  for (int i = 0; i < 200; ++i) {
    const std::string pattern = word("ae%_");
    std::string source;
    for (const char c : pattern) source += c == '%' ? ".*" : std::string(1, c == '_' ? '.' : c);
    const std::regex regex(source);
    std::string expected;
    for (size_t row = 0; row < words.size(); ++row) {
      if (!std::regex_match(words[row], regex)) continue;
      expected += (expected.empty() ? "" : " ") + std::to_string(row);
    }
    ASSERT_EQ(rows.Where("s like '" + accented(pattern) + "'"), expected) << pattern;
  }
}

TEST(Evaluation, NothingUnderANullStructIsLookedAt) {
  const Rows valid = Rows::Of("s struct<inner: variant>",
                              {R"({"s":{"inner":{"k":"bad"}}})", R"({"s":{"inner":{"k":2}}})",
                               R"({"s":{"inner":{"k":3}}})"});
  const auto data = valid.stored->column(0)->data()->Copy();
  data->buffers[0] = arrow::Buffer::FromString("\x06");
  data->null_count = 1;
  const Rows rows{valid.declared,
                  arrow::RecordBatch::Make(valid.declared, 3, {arrow::MakeArray(data)})};
  EXPECT_THAT(valid.Select("s.inner:k::int"), HasSubstr("INVALID_VARIANT_CAST"));
  EXPECT_EQ(rows.Select("s.inner:k::int"), "NULL 2 3");
  EXPECT_EQ(rows.Select("s.inner"), R"(NULL {"k":2} {"k":3})");
  EXPECT_EQ((Rows{rows.declared, rows.stored->Slice(1)}.Select("s.inner:k::int")), "2 3");

  const auto item = Unwrap(ParseSelect("s.inner:k::int", *rows.declared))[0];
  const auto some = Unwrap(item->Evaluate(*rows.stored, RowSelection::All(3).Narrow({0, 2}), {}));
  EXPECT_TRUE(some->Equals(ArrayOf(arrow::int32(), "[null, 3]"))) << *some;
}

TEST(Evaluation, WhatAFileLacksIsNull) {
  const Rows rows{
      Rows::Of("s struct<a: bigint, inner: variant>, v variant, n int", {"{}"}).declared,
      Rows::Of("s struct<a: int>", {R"({"s":{"a":1}})"}).stored};
  for (const char* absent : {"n", "v", "v:k::int", "s.inner:k", "n + 1", "v:k = 1"}) {
    EXPECT_EQ(rows.Select(absent), "NULL") << absent;
  }
  EXPECT_EQ(rows.Select("s.a"), "1");
}

}  // namespace
}  // namespace varlake::test
