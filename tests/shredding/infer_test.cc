#include "varlake/shredding/infer.h"

#include <fmt/format.h>

#include "support/assertions.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_parser.h"

namespace varlake::test {
namespace {

template <typename Make>
Layout Infer(int rows, Make make) {
  JsonParser parser;
  LayoutSampler sampler;
  for (int row = 0; row < rows; ++row) EXPECT_OK(sampler.Add(Unwrap(parser.Parse(make(row)))));
  return sampler.Choose();
}

std::string Spelt(const std::string& type) { return TypeToString(*Unwrap(ParseType(type))); }

TEST(Infer, PicksTheCommonTypeOfEachPath) {
  const struct {
    std::vector<std::string> documents;
    std::string layout;
  } cases[] = {
      {{}, "variant"},
      {{"null", "{}", "[]"}, "variant"},
      {{"1", "300", "null", "null", "null", R"("x")"}, "bigint"},
      {{"1.5", "-20.125", "3"}, "decimal(18,3)"},
      {{"8.039999999999999", "1234.5"}, "decimal(38,15)"},
      {{R"({"a":[{"b":true},{"c":1e3}]})"}, "struct<a: array<struct<b: boolean, c: double>>>"},
      {{R"({"a":null})"}, "struct<a: variant>"},
      {{R"({"k":1,"K":2,"":3})", R"({"k":1})"}, "struct<k: bigint>"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(
        TypeToString(*Infer(std::ssize(c.documents), [&](int row) { return c.documents[row]; })),
        Spelt(c.layout));
  }
}

TEST(Infer, LeavesOutRareFields) {
  const Layout layout = Infer(1000, [](int row) {
    return row < 9 ? R"({"rare":1})" : row < 19 ? R"({"seldom":1})" : R"({"often":1})";
  });
  EXPECT_EQ(TypeToString(*layout), Spelt("struct<often: bigint, seldom: bigint>"));
}

TEST(Infer, KeepsOnlyTheConstantKeysOfAMap) {
  const Layout layout = Infer(700, [](int row) {
    return fmt::format(R"({{"labels":{{"en":"x","l{}":"y"}},"id":1}})", row % 70);
  });
  EXPECT_EQ(TypeToString(*layout), Spelt("struct<id: bigint, labels: struct<en: string>>"));
}

TEST(Infer, SpendsItsBudgetOnTheMostFrequentFields) {
  const Layout layout = Infer(10, [](int row) {
    std::string document = R"({"zz":1)";
    for (int field = 0; row != 0 && field < 1000; ++field)
      document += fmt::format(R"(,"f{}":1)", field);
    return document + "}";
  });
  ASSERT_EQ(layout->type()->num_fields(), LayoutSampler::kNodeBudget);
  EXPECT_EQ(layout->type()->fields().back()->name(), "zz");
}

TEST(ForcedLayouts, ApplyToEveryVariantUnlessOneIsNamed) {
  const arrow::Schema schema(
      Unwrap(ParseColumns("v variant, s struct<inner: variant>, a array<variant>")));
  const Layouts layouts = Unwrap(ForcedLayouts({"a[]=off", "k string", "s.inner = auto"}, schema));
  ASSERT_EQ(layouts.size(), 2);
  EXPECT_EQ(TypeToString(*layouts.at("v")), Spelt("struct<k: string>"));
  EXPECT_EQ(TypeToString(*layouts.at("a[]")), Spelt("variant"));

  EXPECT_ERROR(ForcedLayouts({"s=off"}, schema), "the Variants are: v, s.inner, a[]");
  EXPECT_ERROR(ForcedLayouts({"k map<string,int>"}, schema), "cannot be shredded as");
  EXPECT_ERROR(ForcedLayouts({"k time"}, schema), "cannot be shredded as");
}

}  // namespace
}  // namespace varlake::test
