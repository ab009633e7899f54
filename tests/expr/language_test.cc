#include <algorithm>

#include "expr/rows.h"
#include "support/assertions.h"
#include "varlake/variant/ddl.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Rows Sample() {
  return Rows::Of(
      "data variant, s struct<inner: variant, i: int>, a array<int>, m map<string, int>, i int, "
      "l bigint, sa array<struct<x: int, v: variant>>, `two words` string",
      {R"({"data": {"a": {"b": [1, 2]}, "A": 5, "odd.name": 1, "n": null, "x y": 2, "s": "t",
                    "2024": {"1st": true}, "in": 3},
           "s": {"inner": {"k": 1}, "i": 1}, "a": [1, 2], "m": {"k": 1}, "i": 7, "l": 7,
           "sa": [{"x": 1, "v": {"k": [9]}}], "two words": "w"})"});
}

struct Typed {
  std::string expression, type, value;
};

void ExpectAll(const std::vector<Typed>& cases) {
  const Rows rows = Sample();
  for (const auto& [expression, type, value] : cases) {
    SCOPED_TRACE(expression);
    EXPECT_EQ(rows.Select(expression), value);
    const auto list = ParseSelect(expression, *rows.declared);
    ASSERT_OK(list);
    EXPECT_EQ(TypeToString(*(*list)[0]->field()), type);
  }
}

TEST(Language, GivesTheTypesAndValuesThatSparkDoes) {
  ExpectAll({
      {"data:a.b[0]", "variant", "1"},
      {"data:a.b[0]::int", "int", "1"},
      {"data:a.b::string", "string", R"("[1,2]")"},
      {"data:['odd.name']", "variant", "1"},
      {"data:`x y`", "variant", "2"},
      {"data:a['b']", "variant", "[1,2]"},
      {"data:a:b", "variant", "[1,2]"},
      {"data:[0]", "variant", "NULL"},
      {"data:A", "variant", "5"},
      {"data:n is null", "boolean", "false"},
      {"data:n::string is null", "boolean", "true"},
      {"s.inner:k", "variant", "1"},
      {"s.i::string", "string", R"("1")"},
      {"s['i']", "int", "1"},
      {"a[0]", "int", "1"},
      {"m['k']", "int", "1"},
      {"m['z']", "int", "NULL"},
      {"m.k", "int", "1"},
      {"sa[0].x", "int", "1"},
      {"7/2", "double", "3.5"},
      {"-7%3", "int", "-1"},
      {"7.5%2", "decimal(2,1)", "1.5"},
      {"1.5/3", "decimal(7,6)", "0.500000"},
      {"1.5*2.25", "decimal(6,3)", "3.375"},
      {"1.5+i", "decimal(12,1)", "8.5"},
      {"1.5+l", "decimal(22,1)", "8.5"},
      {"1.5+1", "decimal(3,1)", "2.5"},
      {"l/1.5", "decimal(27,6)", "4.666667"},
      {"i+l", "bigint", "14"},
      {"cast(1 as decimal(38,10))*cast(1 as decimal(38,10))", "decimal(38,6)", "1.000000"},
      {"cast(1 as decimal(38,10))/cast(3 as decimal(38,10))", "decimal(38,6)", "0.333333"},
      {"1F+1", "double", "2.0"},
      {"1F+1F", "float", "2.0"},
      {"-2147483648", "int", "-2147483648"},
      {"1e2", "double", "100.0"},
      {".5", "decimal(1,1)", "0.5"},
      {"1.", "decimal(1,0)", "1"},
      {"10L", "bigint", "10"},
      {"1Y", "tinyint", "1"},
      {"1.5BD", "decimal(2,1)", "1.5"},
      {"12345678901234567890", "decimal(20,0)", "12345678901234567890"},
      {"cast(1e10 as string)", "string", R"("1.0E10")"},
      {"cast(1.10 as string)", "string", R"("1.10")"},
      {"cast(1.9 as int)", "int", "1"},
      {"cast(' 1 ' as int)", "int", "1"},
      {"timestamp '2024-01-01T01:02:03+02:00'", "timestamp", R"("2023-12-31 23:02:03+00:00")"},
      {"date '2024-01-01' < timestamp '2024-01-01 00:00:01'", "boolean", "true"},
      {"'nan'::double = 'nan'::double", "boolean", "true"},
      {"'nan'::double > 'inf'::double", "boolean", "true"},
      {"-0.0D = 0.0D", "boolean", "true"},
      {"0.1F = 0.1", "boolean", "false"},
      {"0.1D = 0.1", "boolean", "true"},
      {"'it''s'", "string", R"("it's")"},
      {R"("a""b")", "string", R"("a\"b")"},
      {R"('a\tb\u00e9\q\%\_\\')", "string", R"("a\tbéq\\%\\_\\")"},
      {R"('a%' like 'a\%')", "boolean", "true"},
      {"'é' like '_'", "boolean", "true"},
      {"1 in (2,null)", "boolean", "NULL"},
      {"1 not in (2,null)", "boolean", "NULL"},
      {"not 1 = 2", "boolean", "true"},
      {"1 = 1 is null", "boolean", "false"},
      {"1 < 2 = true", "boolean", "true"},
      {"i = '7'", "boolean", "true"},
      {"true = 'true'", "boolean", "true"},
      {R"(cast('{"a":1}' as variant))", "variant", R"("{\"a\":1}")"},
      {"cast(a as variant)", "variant", "[1,2]"},
      {"is_variant_null(data:zz)", "boolean", "false"},
      {"variant_get(data,'$.a')", "variant", R"({"b":[1,2]})"},
  });
}

TEST(Language, CoversEveryForm) {
  ExpectAll({
      {"`two words`", "string", R"("w")"},
      {"S.Inner:k::BIGINT", "bigint", "1"},
      {"data:`odd.name`", "variant", "1"},
      {"data:2024.1st", "variant", "true"},
      {"data:in", "variant", "3"},
      {"a[2]", "int", "NULL"},
      {"a[-1]", "int", "NULL"},
      {"a[i - 6]", "int", "2"},
      {"sa[0].v:k[0]::int", "int", "9"},
      {"sa[1].v:k", "variant", "NULL"},
      {"data:a.b::array<string>[1]", "string", R"("2")"},
      {"data:a::struct<b: array<int>>.b[1]", "int", "2"},
      {"variant_get(s.inner, '$.k', 'decimal(3,1)')", "decimal(3,1)", "1.0"},
      {"try_variant_get(data, '$.s', 'int')", "int", "NULL"},
      {"try_cast(data:s as int)", "int", "NULL"},
      {"try_cast(`two words` as int)", "int", "NULL"},
      {"is_variant_null(data:n)", "boolean", "true"},
      {"schema_of_variant(data:a)", "string", R"("OBJECT<b: ARRAY<BIGINT>>")"},
      {"to_json(sa)", "string", R"("[{\"x\":1,\"v\":{\"k\":[9]}}]")"},
      {"to_json(data:zz)", "string", "NULL"},
      {"parse_json(to_json(m)):k::int", "int", "1"},
      {"try_parse_json(`two words`)", "variant", "NULL"},
      {"parse_json(null)", "variant", "NULL"},
      {"null::int + 1", "int", "NULL"},
      {"1 + 2 * 3 - -i", "int", "14"},
      {"(1 + 2) * 3 % 5", "int", "4"},
      {"i-1", "int", "6"},
      {"-(1.25 - i)", "decimal(13,2)", "5.75"},
      {"-2 / 3.0", "decimal(8,6)", "-0.666667"},
      {"-9223372036854775808 % -1", "bigint", "0"},
      {"1.5e-1", "double", "0.15"},
      {"0.05", "decimal(2,2)", "0.05"},
      {R"('\uD83D\uDE00')", "string", R"("😀")"},
      {"date '2024-02-29'", "date", R"("2024-02-29")"},
      {"true or false and false", "boolean", "true"},
      {"i between 1 and 7 and i not between 8 and 9", "boolean", "true"},
  });
}

std::vector<std::string> Names(std::string_view select, const std::vector<std::string>& hidden) {
  std::vector<std::string> names;
  for (const auto& item : Unwrap(ParseSelect(select, *Sample().declared, hidden))) {
    names.push_back(item->field()->name());
  }
  return names;
}

TEST(Language, NamesEachItemOnce) {
  EXPECT_THAT(Names("data:a.b[0]::int, cast(data:['o.n'] as string), s.inner:k, s.i, a[0], "
                    "(i + 1) * 2, i x, l AS `y z`",
                    {}),
              ElementsAre("b", "o.n", "k", "i", "a[0]", "(i + 1) * 2", "x", "y z"));
  EXPECT_THAT(Names("i, s.i, data:i, l as i_2", {}), ElementsAre("i", "i_3", "i_4", "i_2"));
  EXPECT_THAT(Names("*, m", {"m", "s", "sa"}),
              ElementsAre("data", "a", "i", "l", "two words", "m"));
}

TEST(Language, PrefersTheExactCaseAndRefusesToGuess) {
  const arrow::Schema schema(
      {arrow::field("ab", arrow::int32()), arrow::field("AB", arrow::utf8())});
  EXPECT_EQ(TypeToString(*Unwrap(ParseSelect("AB", schema))[0]->field()), "string");
  EXPECT_ERROR(ParseSelect("Ab", schema), "ambiguous");
}

TEST(Language, EveryFunctionTakesOrRefusesEveryType) {
  const auto schema = Sample().declared;
  std::vector<std::string> values = {"null", "0", "'$'"};
  for (const auto& field : schema->fields()) values.push_back('`' + field->name() + '`');
  for (const char* function :
       {"variant_get", "try_variant_get", "cast_fails", "is_variant_null", "schema_of_variant",
        "get", "to_json", "parse_json", "try_parse_json"}) {
    int taken = 0;
    for (const std::string& first : values) {
      for (const char* rest : {"", ", 0", ", '$'", ", 'int'", ", null"}) {
        taken += ParseSelect(fmt::format("{}({}{})", function, first, rest), *schema).ok() ? 1 : 0;
      }
    }
    EXPECT_GT(taken, 0) << function;
  }
  EXPECT_ERROR(ParseSelect("get(data, 0)", *schema), "expected an array or a map");
}

TEST(Language, UsesOnlyThePartsThatItNames) {
  std::vector<ColumnUse> uses;
  for (const auto& item : Unwrap(ParseSelect(
           "s.inner:k.j[1]::int + s.i, variant_get(s.inner, '$.k.j[1]', 'string'), sa[0].v:k, "
           "variant_get(data:a, '$.b'):c in (l, 1), to_json(data)",
           *Sample().declared))) {
    item->CollectUses(uses);
  }
  EXPECT_THAT(uses, ElementsAre(ColumnUse{{"s", "inner"}, {"k", "j", 1U}}, ColumnUse{{"s", "i"}},
                                ColumnUse{{"sa"}}, ColumnUse{{"data"}, {"a", "b", "c"}},
                                ColumnUse{{"l"}}, ColumnUse{{"data"}}));
}

TEST(Language, MistakesAreUsageErrorsThatNameTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "expected an expression but found the end"},
      {"i,", "expected an expression"},
      {"i l m", "expected ',' or the end but found 'm'"},
      {"(i", "expected ')'"},
      {"'abc", "never closed"},
      {R"('\u12')", "hexadecimal"},
      {"i # 2", "unexpected character '#'"},
      {"dtaa:x", "did you mean 'data'?"},
      {"kind", "write data:kind"},
      {"s.iner", "did you mean 'inner'?"},
      {"tojson(i)", "did you mean 'to_json'?"},
      {"to_json()", "write to_json(value)"},
      {"i:x", "':' needs a variant, not int"},
      {"data:", "expected a field name"},
      {"data:a[-1]", "an index from 0"},
      {"data:a[i]", "an index from 0"},
      {"a['x']", "index is an integer"},
      {"m[1]", "keys are string"},
      {"i::integr", "integr"},
      {"i::array<int", "expected '>'"},
      {"variant_get(data, 'a')", "INVALID_VARIANT_GET_PATH"},
      {"variant_get(i, '$')", "expected a variant"},
      {"variant_get(data, `two words`)", "must be a string literal"},
      {"data:a + 1", "add a cast"},
      {"i = true", "cannot compare int with boolean"},
      {"a = a", "cannot compare"},
      {"i = 'seven'", "seven"},
      {"i and true", "expected a condition"},
      {"i like 'a'", "like needs a string"},
      {R"('a' like 'a\\')", "backslash"},
      {"date '2024-02-30'", "2024-02-30"},
      {"300Y", "fits its type"},
      {"1x", "is not a number"},
      {std::string(39, '9'), "fits its type"},
      {"1 / 0", "DIVIDE_BY_ZERO"},
      {"1 % 0.0", "REMAINDER_BY_ZERO"},
      {"2147483647 + 1", "ARITHMETIC_OVERFLOW"},
      {"-(-9223372036854775808)", "ARITHMETIC_OVERFLOW"},
      {std::string(38, '9') + " + 1", "ARITHMETIC_OVERFLOW"},
      {std::string(38, '9') + " / 0." + std::string(37, '0') + "1", "ARITHMETIC_OVERFLOW"},
  };
  const Rows rows = Sample();
  for (const auto& [text, cause] : cases) {
    const auto list = ParseSelect(text, *rows.declared);
    EXPECT_THAT(ErrorOf(list), HasSubstr(cause)) << text;
    EXPECT_TRUE(IsUsageError(list.status())) << text;
    EXPECT_EQ(std::ranges::count(ErrorOf(list), '^'), 1) << text;
  }
}

TEST(Language, AnErrorPointsAtItsPlace) {
  EXPECT_EQ(ErrorOf(ParseFilter("'é' = 'e' or dat:x", *Sample().declared)),
            "there is no column 'dat'; did you mean 'data'?\n"
            "  'é' = 'e' or dat:x\n"
            "               ^");
}

std::string Repeated(std::string_view text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(Language, DepthIsBoundedButLengthIsNot) {
  const Rows rows = Sample();
  for (const std::string_view opening : {"(", "not ", "- ", "a[", "to_json(", "cast(", "i + "}) {
    EXPECT_THAT(rows.Select(Repeated(opening, 5000) + "i"), HasSubstr("nests deeper")) << opening;
  }
  EXPECT_THAT(rows.Select("data" + Repeated(":a", 5000)), HasSubstr("nests deeper"));
  EXPECT_EQ(rows.Select(Repeated("(", 120) + "i" + Repeated(")", 120)), "7");
  EXPECT_EQ(rows.Where(Repeated("i = 0 or ", 1000) + "i = 7"), "0");
}

}  // namespace
}  // namespace varlake::test
