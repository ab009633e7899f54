#include "varlake/shredding/conform.h"

#include "shredding/reading.h"
#include "support/assertions.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/ddl.h"

namespace varlake::test {
namespace {

using arrow::int32;
using arrow::int64;
using arrow::utf8;

const TypePtr& Stored() {
  static const TypePtr type = Root(int64());
  return type;
}

/// A row of Stored(), and what it is rebuilt as under the Spark policy.
std::string Typed(int value) { return fmt::format("[{}, null, {}]", kAbc, value); }
std::string Rebuilt(int value) {
  return fmt::format(R"(["\u0001\u0000\u0000", "\u000c\u{:04x}"])", value);
}
constexpr const char* kBad = R"(["\u0001\u0000\u0000", null, null])";

Result<ArrayPtr> ConformTo(const ArrayPtr& stored, const std::string& declared,
                           std::optional<std::vector<int32_t>> selected = std::nullopt) {
  const RowSelection all = RowSelection::All(stored->length(), 100);
  return Conform(stored, *Unwrap(ParseType(declared, "c")), selected ? all.Narrow(*selected) : all,
                 kSpark);
}

void ExpectConforms(const ArrayPtr& stored, const std::string& declared, const std::string& json,
                    std::optional<std::vector<int32_t>> selected = std::nullopt) {
  SCOPED_TRACE(stored->type()->ToString() + " as " + declared);
  const ArrayPtr result = Unwrap(ConformTo(stored, declared, std::move(selected)));
  const TypePtr type = Unwrap(ParseType(declared))->type();
  ASSERT_OK(result->ValidateFull());
  EXPECT_TRUE(result->type()->Equals(type, /*check_metadata=*/true)) << *result->type();
  EXPECT_TRUE(result->Equals(FromJson(type, json))) << result->ToString();
}

TEST(Conform, MatchesMembersByNameAndFillsInTheRest) {
  const ArrayPtr stored = FromJson(
      arrow::struct_({{"dropped", utf8()}, {"v", Stored()}, {"n", int32()}}),
      fmt::format(R"([["x", {}, 1], ["y", {}, 2], ["z", {}, 3]])", Typed(7), kBad, Typed(9)));
  const std::string declared = "struct<n: bigint, added: array<variant>, v: variant>";
  ExpectConforms(Hide(stored, {1})->Slice(1), declared, "[null, [3, null, " + Rebuilt(9) + "]]");
  ExpectConforms(stored, declared,
                 fmt::format("[[1, null, {}], [3, null, {}]]", Rebuilt(7), Rebuilt(9)), {{0, 2}});
  EXPECT_ERROR(ConformTo(stored, declared), "row 101: c.v: $: [MALFORMED_VARIANT]");

  const auto absent = Conform(nullptr, *VariantField("v"), RowSelection::All(5).Narrow({1, 3}), {});
  EXPECT_EQ(Outcome(absent), Texts(2, kSqlNull));
}

TEST(Conform, RebuildsOnlyTheElementsOfSelectedLists) {
  const std::string json =
      fmt::format("[[{}], [{}, {}], [], null, [null, {}]]", Typed(1), Typed(2), kBad, Typed(3));
  for (const TypePtr& type :
       {arrow::list(arrow::field("array", Stored())), arrow::large_list(Stored()),
        arrow::list_view(Stored()), arrow::large_list_view(Stored())}) {
    const ArrayPtr stored = FromJson(type, json);
    ExpectConforms(Hide(stored, {1}), "array<variant>",
                   fmt::format("[[{}], null, [], null, [null, {}]]", Rebuilt(1), Rebuilt(3)));
    ExpectConforms(stored->Slice(2), "array<variant>", "[[], null, [null, " + Rebuilt(3) + "]]");
    ExpectConforms(stored, "array<variant>",
                   fmt::format("[[{}], [null, {}]]", Rebuilt(1), Rebuilt(3)), {{0, 4}});
    ExpectConforms(stored, "array<variant>", "[]", std::vector<int32_t>{});
    EXPECT_ERROR(ConformTo(stored, "array<variant>"), "row 101: c[1]: $: [MALFORMED_VARIANT]");
    EXPECT_ERROR(ConformTo(stored, "array<variant>", {{1, 4}}), "row 101: c[1]: $: ");
  }
}

TEST(Conform, KeepsTheOrderOfListViews) {
  const ArrayPtr elements = FromJson(Stored(), fmt::format("[{}, {}]", Typed(1), Typed(2)));
  const ArrayPtr views = Unwrap(arrow::ListViewArray::FromArrays(
      *FromJson(int32(), "[1, 0]"), *FromJson(int32(), "[1, 1]"), *elements));
  ExpectConforms(views, "array<variant>", fmt::format("[[{}], [{}]]", Rebuilt(2), Rebuilt(1)));
}

TEST(Conform, TellsATwoLevelListFromAWrapperByTheDeclaredType) {
  const ArrayPtr stored = FromJson(
      arrow::list(arrow::field("array", arrow::struct_({{"x", int32()}}))), "[[[1], [null]]]");
  ExpectConforms(stored, "array<struct<x: int>>", "[[[1], [null]]]");
  ExpectConforms(stored, "array<int>", "[[1, null]]");
}

TEST(Conform, RebuildsMapValuesAtAnyDepth) {
  const ArrayPtr stored =
      FromJson(arrow::map(arrow::large_utf8(), arrow::list(Stored())),
               fmt::format(R"([[["k", [{}]]], [["x", [{}]]], []])", Typed(1), kBad));
  ExpectConforms(Hide(stored, {1}), "map<string, array<variant>>",
                 R"([[["k", [)" + Rebuilt(1) + "]]], null, []]");
  const TypePtr entries = arrow::list(arrow::struct_({{"k", utf8()}, {"v", int32()}}));
  ExpectConforms(FromJson(entries, R"([[["k", 1]]])"), "map<string, bigint>", R"([[["k", 1]]])");
  EXPECT_ERROR(ConformTo(FromJson(entries, "[[[null, 1]]]"), "map<string, bigint>"), "NULL key");
}

TEST(Conform, WidensAsHudiDoes) {
  const struct {
    TypePtr type;
    std::string json, declared, expected;
  } cases[] = {
      {int32(), "[-1, null]", "bigint", "[-1, null]"},
      {int32(), "[127]", "tinyint", "[127]"},
      {int32(), "[12]", "decimal(4,2)", R"(["12.00"])"},
      {int64(), "[9007199254740993]", "double", "[9007199254740992]"},
      {int64(), "[-5]", "string", R"(["-5"])"},
      {arrow::float32(), "[0.1, null]", "double", "[0.1, null]"},
      {arrow::float32(), "[0.1]", "string", R"(["0.1"])"},
      {arrow::float64(), "[1, 1e7, null]", "string", R"(["1.0", "1.0E7", null])"},
      {arrow::decimal32(3, 1), R"(["1.5"])", "decimal(20,3)", R"(["1.500"])"},
      {arrow::decimal128(3, 2), R"(["1.50"])", "string", R"(["1.50"])"},
      {arrow::decimal64(12, 9), R"(["0.000000001"])", "string", R"(["0.000000001"])"},
      {arrow::date32(), "[1]", "string", R"(["1970-01-02"])"},
      {utf8(), R"(["1970-01-02"])", "date", "[1]"},
      {arrow::timestamp(arrow::TimeUnit::MILLI, "UTC"), "[2]", "timestamp", "[2000]"},
      {arrow::timestamp(arrow::TimeUnit::NANO), "[2000]", "timestamp", "[2]"},
      {arrow::dictionary(int32(), utf8()), R"(["x", null])", "string", R"(["x", null])"},
      {arrow::large_binary(), R"(["x"])", "string", R"(["x"])"},
      {arrow::utf8_view(), R"(["x"])", "binary", R"(["x"])"},
      {arrow::null(), "[null]", "int", "[null]"},
  };
  for (const auto& c : cases) ExpectConforms(FromJson(c.type, c.json), c.declared, c.expected);
}

TEST(Conform, RefusesToLoseAValue) {
  EXPECT_ERROR(ConformTo(FromJson(arrow::float64(), "[1]"), "bigint"),
               "c: a column stored as double cannot be read as int64");
  EXPECT_ERROR(ConformTo(FromJson(int32(), "[1]"), "struct<a: int>"), "cannot be read as struct");
  EXPECT_ERROR(ConformTo(FromJson(arrow::timestamp(arrow::TimeUnit::NANO), "[1]"), "timestamp"),
               "would lose data");
  const ArrayPtr stored = FromJson(arrow::struct_({{"n", int32()}}), "[[1], [128]]");
  EXPECT_ERROR(ConformTo(stored, "struct<n: tinyint>"), "c.n: Integer value 128 not in range");
  ExpectConforms(Hide(stored, {1}), "struct<n: tinyint>", "[[1], null]");
}

TEST(Conform, CopiesNothingThatAlreadyMatches) {
  const std::string plain = "struct<a: array<int>, s: string>";
  const ArrayPtr matching = FromJson(Unwrap(ParseType(plain))->type(), R"([[[1], "x"]])");
  EXPECT_EQ(Unwrap(ConformTo(matching, plain)), matching);

  const ArrayPtr variants =
      FromJson(Unwrap(ParseType("array<variant>"))->type(), "[[" + Rebuilt(1) + "]]");
  const auto value_bytes = [](const ArrayPtr& lists) {
    return lists->data()->child_data[0]->child_data[1]->buffers[2];
  };
  EXPECT_EQ(value_bytes(Unwrap(ConformTo(variants, "array<variant>"))), value_bytes(variants));
}

TEST(UnshreddedField, ReachesEveryDepth) {
  const auto nested = [](const TypePtr& storage) {
    return arrow::field(
        "c",
        arrow::struct_({VariantField("v", storage), arrow::field("n", int32()),
                        arrow::field("a", arrow::list(VariantField("element", storage))),
                        arrow::field("m", arrow::map(utf8(), VariantField("value", storage)))}));
  };
  EXPECT_TRUE(UnshreddedField(nested(Stored()))->Equals(nested(UnshreddedType()), true));
}

}  // namespace
}  // namespace varlake::test
