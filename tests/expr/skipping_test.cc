#include <arrow/array.h>
#include <arrow/scalar.h>

#include <random>

#include "expr/rows.h"
#include "support/assertions.h"
#include "varlake/variant/ddl.h"

namespace varlake::test {
namespace {

class OneRange final : public Statistics {
 public:
  explicit OneRange(ValueRange range) : range_(std::move(range)) {}
  ValueRange RangeOf(const ColumnUse& /*use*/) const override { return range_; }

 private:
  ValueRange range_;
};

ValueRange Between(std::string_view type, std::string_view bounds) {
  const auto values = ArrayOf(Unwrap(ParseType(type))->type(), bounds);
  return {Unwrap(values->GetScalar(0)), Unwrap(values->GetScalar(1)), false, true};
}

bool Skips(const ValueRange& range, std::string_view filter) {
  const arrow::Schema schema(Unwrap(ParseColumns("data variant, n bigint")));
  return !MayMatch(*Unwrap(ParseFilter(filter, schema)), OneRange(range));
}

TEST(Skipping, SkipsWhatTheBoundsRuleOutAndNothingElse) {
  const struct {
    ValueRange range;
    std::vector<std::string> skipped, read;
  } cases[] = {
      {Between("int", "[10, 20]"),
       {"n = 9",
        "n > 20",
        "20 < n",
        "n < 10",
        "n >= 20.5",
        "n = '21'",
        "n in (1, 30)",
        "n between 21 and 30",
        "n not between 10 and 20",
        "n is null",
        "n = null",
        "n <=> 3",
        "not (n > 5)",
        "n < 5 or n > 25",
        "n > 15 and n > 25",
        "n::double > 20",
        "false",
        "data:x::bigint = 450",
        "data:x::int is null",
        "data:x = 450",
        "data:x = 'word'",
        "data:x::decimal(9,2) < 10",
        "data:x::double > 20.5",
        "data:x",
        "n > 10 + 10"},
       {"n = 10", "n >= 20", "n != 10", "n in (1, 15)", "n is not null", "n < 5 or n = 15",
        "data:x::string = '15'", "data:x = '15'", "data:x != 'word'", "data:x::boolean",
        "data:x::string > '9'", "try_cast(data:x as tinyint) is null", "n + 1 = 21", "n = n"}},
      {Between("bigint", "[-5, 300]"),
       {"cast_fails(data:x, 'smallint')", "cast_fails(data:x, 'double')",
        "cast_fails(data:x, 'decimal(4,1)')"},
       {"cast_fails(data:x, 'tinyint')", "cast_fails(data:x, 'decimal(3,1)')",
        "cast_fails(data:x, 'date')", "not cast_fails(data:x, 'int')"}},
      {Between("string", R"(["1", "2"])"), {}, {"cast_fails(data:x, 'int')"}},
      {Between("bigint", "[7, 7]"), {"n != 7", "n not in (7, 8)"}, {"n not in (8, 9)"}},
      {Between("decimal(9,1)", R"(["1.5", "1.9"])"),
       {"data:x = 1", "data:x::double > 1.9", "data:x::decimal(9,2) >= 2"},
       {"data:x::int = 1", "data:x::decimal(9,0) = 2", "data:x::double = 1.9"}},
      {Between("double", "[1, 2]"),
       {"data:x::double < 1", "data:x::double = 3", "data:x between 3 and 4 and data:x < 1"},
       {"data:x::double > 2", "data:x::double = 'NaN'", "data:x::float = 3", "not data:x <= 2"}},
      {Between("string", R"(["10", "9x"])"),
       {"data:x::string = 'a'", "data:x = '0'", "data:x like 'a%'", "data:x::string like '0_%'"},
       {"data:x::int = 99", "data:x = 450", "data:x like '9%'", "data:x like '1%'",
        "data:x like '%a'", "data:x not like 'a%'", "data:x > date '2024-01-01'"}},
      {Between("boolean", "[false, false]"), {"data:x", "data:x::boolean"}, {"not data:x"}},
      {Between("timestamp", R"(["2024-01-01 10:00:00", "2024-01-01 11:00:00"])"),
       {"data:x::timestamp < '2024-01-01'", "data:x >= date '2024-01-02'"},
       {"data:x::date = '2024-01-01'"}},
      {{.all_null = true},
       {"n = 1", "n != 1", "n is not null", "data:x::string like '%'", "not data:x"},
       {"n is null", "n <=> null", "not n <=> 1"}},
      // A residual may hold "450", or a Variant null.
      {{.none_null = true},
       {"n is null", "data:x is null"},
       {"data:x::bigint = 450", "data:x::bigint is null", "data:x <=> null",
        "cast_fails(data:x, 'bigint')"}},
  };
  for (const auto& [range, skipped, read] : cases) {
    for (const std::string& filter : skipped) EXPECT_TRUE(Skips(range, filter)) << filter;
    for (const std::string& filter : read) EXPECT_FALSE(Skips(range, filter)) << filter;
  }
}

/// A type's values in ascending order, as JSON.
struct Domain {
  std::string type;
  std::vector<std::string> ascending;
};

class RandomFilters {
 public:
  size_t Below(size_t count) { return random_() % count; }
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[Below(choices.size())];
  }

  std::string Filter(int depth) {
    if (depth > 0 && Below(4) == 0) return "not (" + Filter(depth - 1) + ")";
    if (depth > 0 && Below(3) == 0) {
      std::string text = "(" + Filter(depth - 1);
      text += Pick({" and ", " or "});
      return text + Filter(depth - 1) + ")";
    }
    std::string text = Operand();
    for (const char c : Pick({" = ?", " != ?", " < ?", " <= ?", " > ?", " >= ?", " <=> ?", "",
                              " in (?, ?)", " not in (?, ?)", " between ? and ?", " is null",
                              " is not null", " like '1%'", " not like 'a_'", " like 'ab%'"})) {
      text += c == '?' ? Literal() : std::string(1, c);
    }
    return text;
  }

 private:
  std::string Operand() {
    if (Below(3) == 0) return "data:x";
    std::string text = Pick({"try_cast(data:x as ", "try_cast(data:x as ", "cast(data:x as "});
    return text +
           Pick({"tinyint", "bigint", "double", "float", "decimal(20,0)", "decimal(9,2)", "string",
                 "boolean"}) +
           ")";
  }

  std::string Literal() {
    return Pick({"-2", "0", "1", "2", "1.5", "1.9", "0.1", "1e-1", "9", "10", "300", "null", "true",
                 "9007199254740993", "9007199254740992e0", "'NaN'::double", "'10'", "'9'", "'ab'"});
  }

  std::mt19937 random_{20240229};  // NOLINT(bugprone-random-generator-seed): repeatable
};

TEST(Skipping, NeverSkipsARowThatMatches) {
  const std::vector<Domain> domains = {
      {"bigint", {"-2", "0", "1", "2", "10", "300", "9007199254740992", "9007199254740993"}},
      {"decimal(9,1)", {"-1.5", "0.1", "1.0", "1.5", "1.9", "10.0"}},
      {"double", {"-2e0", "1e-1", "1e0", "15e-1", "9007199254740992e0"}},
      {"string", {R"("")", R"("1.5")", R"("10")", R"("9")", R"("NaN")", R"("ab")", R"("true")"}},
      {"boolean", {"false", "true"}},
  };
  RandomFilters random;
  int skipped = 0;
  int matched = 0;
  for (int round = 0; round < 300; ++round) {
    const auto& [type, ascending] = domains[random.Below(domains.size())];
    const auto [low, high] =
        std::minmax({random.Below(ascending.size()), random.Below(ascending.size())});
    std::vector<std::string> documents;
    for (size_t i = low; i <= high; ++i) documents.push_back(R"({"x":)" + ascending[i] + "}");
    const std::string quote = type.starts_with("decimal") ? "\"" : "";
    ValueRange range = Between(
        type, fmt::format("[{0}{1}{0}, {0}{2}{0}]", quote, ascending[low], ascending[high]));
    if (random.Below(4) == 0) (random.Below(2) == 0 ? range.min : range.max) = nullptr;
    if (random.Below(3) == 0) {
      documents.emplace_back("{}");
      range.none_null = false;
    }
    if (random.Below(8) == 0) {
      documents.push_back(random.Pick({R"({"x":null})", R"({"x":"10"})", R"({"x":[]})"}));
      range.min = range.max = nullptr;
    }
    const Rows rows = Rows::OfVariants(documents, "x " + type);

    for (int i = 0; i < 30; ++i) {
      const std::string text = random.Filter(2);
      const auto filter = ParseFilter(text, *rows.declared);
      if (!filter.ok()) continue;
      const auto kept =
          ApplyFilter(**filter, *rows.stored, RowSelection::All(documents.size()), {});
      const bool matches = kept.ok() && kept->size() > 0;
      const bool may_match = MayMatch(**filter, OneRange(range));
      ASSERT_TRUE(may_match || !matches) << text << " on " << testing::PrintToString(documents);
      skipped += !may_match;
      matched += matches;
    }
  }
  EXPECT_GT(skipped, 300);
  EXPECT_GT(matched, 300);
}

TEST(Skipping, AllowsForANaNThatTheBoundsLeaveOut) {
  const Rows rows = RowsOf(ArrayOf(arrow::float64(), "[1, NaN]"));
  for (const char* text : {"x > 5", "x != 1", "not x <= 1", "x = 'NaN'", "x not in (1)"}) {
    EXPECT_EQ(rows.Where(text), "1") << text;
    EXPECT_TRUE(
        MayMatch(*Unwrap(ParseFilter(text, *rows.declared)), OneRange(Between("double", "[1, 1]"))))
        << text;
  }
}

}  // namespace
}  // namespace varlake::test
