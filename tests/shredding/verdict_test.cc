#include <arrow/type.h>
#include <fmt/format.h>

#include "support/assertions.h"
#include "varlake/shredding/infer.h"
#include "varlake/shredding/pins.h"
#include "varlake/variant/ddl.h"
#include "varlake/variant/json_parser.h"

namespace varlake::test {
namespace {

TEST(Verdict, GivesTheRuleThatDecided) {
  JsonParser parser;
  LayoutSampler sampler;
  for (int row = 0; row < 400; ++row) {
    const std::string document = fmt::format(
        R"({{"id":1,"ID":{0},"":1,"nothing":null,"empty":[],"mixed":{1},"map":{{"k{2}":1}},)"
        R"("a":[[[[[[[[[[[[1]]]]]]]]]]]]{3}}})",
        row, row < 100 ? R"({"x":1})" : "1", row, row < 3 ? R"(,"rare":{"x":1})" : "");
    ASSERT_OK(sampler.Add(Unwrap(parser.Parse(document))));
  }
  const std::pair<const char*, Verdict> cases[] = {
      {"ID", Verdict::kTyped},
      {"id", Verdict::kCaseTwin},
      {"$['']", Verdict::kAwkwardName},
      {"nothing", Verdict::kOnlyNulls},
      {"empty", Verdict::kNoMembers},
      {"mixed.x", Verdict::kOtherContainer},
      {"map", Verdict::kNoMembers},
      {"map.k7", Verdict::kMapKey},
      {"map.unseen", Verdict::kMapKey},
      {"rare", Verdict::kRare},
      {"unseen", Verdict::kRare},
      {"rare.x", Verdict::kInsideResidual},
      {"a[0][0][0][0][0][0][0][0][0][0]", Verdict::kTyped},
      {"a[0][0][0][0][0][0][0][0][0][0][0][0]", Verdict::kTooDeep},
  };
  const auto explain = sampler.Explain();
  for (const auto& [path, verdict] : cases) {
    EXPECT_EQ(Describe(explain(Unwrap(ParsePath(path)))), Describe(verdict)) << path;
  }
}

TEST(Verdict, AgreesWithTheLayoutWhereTheBudgetEnds) {
  std::string document = "{";
  for (int field = 0; field < 300; ++field) document += fmt::format(R"("f{}":1,)", field);
  document.back() = '}';
  JsonParser parser;
  LayoutSampler sampler;
  ASSERT_OK(sampler.Add(Unwrap(parser.Parse(document))));
  const Layout layout = sampler.Choose();
  const auto explain = sampler.Explain();
  for (int field = 0; field < 300; ++field) {
    const std::string name = fmt::format("f{}", field);
    const bool is_column =
        static_cast<const arrow::StructType&>(*layout->type()).GetFieldIndex(name) >= 0;
    EXPECT_EQ(explain(VariantPath{name}), is_column ? Verdict::kTyped : Verdict::kOverBudget);
  }
}

TEST(Pins, AreLaidOverTheInferredLayout) {
  const struct {
    const char* inferred;
    std::vector<std::pair<const char*, const char*>> pins;
    const char* outcome;
  } cases[] = {
      {"a bigint", {{"b.c", nullptr}}, "a bigint, b struct<c: variant>"},
      {"a bigint", {{"a", nullptr}}, "a bigint"},
      {"a bigint", {{"a", "string"}}, "a string"},
      {"a bigint", {{"A", "string"}}, "A string"},
      {"a bigint", {{"a.b", "double"}}, "a struct<b: double>"},
      {"a array<struct<x: bigint>>",
       {{"a[0].y", "date"}, {"a[0].w", "string"}},
       "a array<struct<w: string, x: bigint, y: date>>"},
      {"off", {{"a", nullptr}, {"a.b", "string"}, {"a", nullptr}}, "a struct<b: string>"},
  };
  for (const auto& c : cases) {
    Layout pins;
    for (const auto& [path, type] : c.pins) {
      pins = Unwrap(
          WithPin(pins, Unwrap(ParsePath(path)), type ? Unwrap(ParseLayout(type)) : nullptr));
    }
    ASSERT_TRUE(IsPinned(pins));
    const Layout layout = PinSampler(pins).AddTo(Unwrap(ParseLayout(c.inferred)));
    EXPECT_EQ(TypeToString(*layout), TypeToString(*Unwrap(ParseLayout(c.outcome))));
    EXPECT_FALSE(IsPinned(layout));
    EXPECT_TRUE(HasPins(*StorageType(layout, arrow::binary()), *pins));
    EXPECT_FALSE(HasPins(*StorageType(Unwrap(ParseLayout("z string")), arrow::binary()), *pins));
  }
}

TEST(Pins, MustFitOneLayout) {
  const Layout pins = Unwrap(WithPin(nullptr, Unwrap(ParsePath("a.b")), nullptr));
  EXPECT_ERROR(WithPin(pins, Unwrap(ParsePath("a[0]")), nullptr), "another pin needs");
  EXPECT_ERROR(WithPin(pins, Unwrap(ParsePath("a.B")), nullptr), "would confuse");
  EXPECT_ERROR(WithPin(pins, Unwrap(ParsePath("$['']")), nullptr), "cannot give a column");
  EXPECT_ERROR(WithPin(pins, {}, nullptr), "whole Variant");
}

}  // namespace
}  // namespace varlake::test
