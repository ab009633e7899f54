#include <arrow/api.h>
#include <arrow/json/from_string.h>

#include <numbers>

#include "crafted.h"
#include "encoding/arrays.h"
#include "support/assertions.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex::crafted {
namespace {

using test::Unwrap;
using TypePtr = std::shared_ptr<arrow::DataType>;

Node RunEnd(const std::vector<uint8_t>& ends, Node values) {
  return {"vortex.runend", Fields({{2, ends.size()}}), {}, {Numbers(ends), std::move(values)}};
}

/// The tokens are "ab" and "c".
Node OnPair(const std::vector<uint8_t>& codes, const std::vector<uint8_t>& offsets,
            const std::vector<uint8_t>& lengths) {
  return {"vortex.onpair",
          Fields({{3, 2}, {4, codes.size()}}),
          {"abc"},
          {Numbers({0, 2, 3}), Numbers(codes), Numbers(offsets), Numbers(lengths)}};
}

/// One frame of one block, which is stored as it is.
Node Zstd(const std::string& content, uint64_t size, uint64_t values) {
  const auto block = static_cast<uint8_t>(content.size() << 3 | 1);
  const auto declared = static_cast<uint8_t>(content.size());
  return {"vortex.zstd",
          Field(2, Fields({{1, size}, {2, values}})),
          {Bytes<uint8_t>({0x28, 0xB5, 0x2F, 0xFD, 0x20, declared, block, 0, 0}) + content}};
}

Node Timestamps(int64_t days, int64_t seconds, int64_t fraction) {
  return {"vortex.datetimeparts",
          Fields({{1, 7}, {2, 7}, {3, 7}}),
          {},
          {Constant(SignedValue(days)), Constant(SignedValue(seconds)),
           Constant(SignedValue(fraction))}};
}

TEST(CraftedArray, GivesItsValues) {
  const TypePtr& i8 = arrow::int8();
  const TypePtr& text = arrow::utf8();
  const Node seven_and_null = With(Numbers({7, 0}), Bools("10"));
  const struct {
    std::string name;
    TypePtr type;
    Node array;
    std::string expected;
  } cases[] = {
      {"a string fill", text, Sparse(TextValue("x"), {1}, Strings({"b"})), R"(["x", "b", "x"])"},
      {"a null fill", arrow::binary(), Sparse(NullValue(), {7}, Strings({"b"}), 5),
       R"([null, null, "b"])"},
      {"a list fill", arrow::list(i8),
       Sparse(ListValue({SignedValue(1), NullValue()}), {0}, Constant(ListValue({}))),
       "[[], [1, null]]"},
      {"a null run", i8, RunEnd({2, 4}, seven_and_null), "[7, 7, null, null]"},
      {"a null run under a reference",
       i8,
       {"fastlanes.for", SignedValue(-8), {}, {RunEnd({2, 4}, seven_and_null)}},
       "[-1, -1, null, null]"},
      {"ALP's patch without chunk offsets",
       arrow::float64(),
       {"vortex.alp",
        Field(3, Fields({{1, 1}})),
        {},
        {Numbers<int64_t>({1, 2, 0, 4, 5}), Numbers({2}), Numbers<double>({std::numbers::pi})}},
       "[1, 2, 3.141592653589793, 4, 5]"},
      {"deltas with a validity child",
       arrow::uint8(),
       {"fastlanes.delta",
        Fields({{1, 1024}}),
        {},
        {Constant(SignedValue(0)), Constant(SignedValue(200)), Bools("101")}},
       "[200, null, 88]"},
      {"a descending unsigned sequence",
       arrow::uint8(),
       {"vortex.sequence", Field(1, Fields({{kUnsignedArm, 200}})) + Field(2, SignedValue(-100))},
       "[200, 100, 0]"},
      {"bytes as booleans",
       arrow::boolean(),
       {"vortex.bytebool", "", {Bytes<uint8_t>({0, 9, 1})}, {Bools("110")}},
       "[false, true, null]"},
      {"bits from an offset",
       arrow::boolean(),
       {"vortex.bool", Fields({{1, 7}}), {"\x80\x02"}},
       "[true, false, true]"},
      {"chunks", text, Chunked({0, 1, 1, 3}, {Strings({"a"}), Strings({}), Constant(NullValue())}),
       R"(["a", null, null])"},
      {"lists that overlap",
       arrow::list(i8),
       {"vortex.listview",
        Fields({{1, 3}}),
        {},
        {Numbers({1, 2, 3}), Numbers({1, 0}), Numbers({2, 2})}},
       "[[2, 3], [1, 2]]"},
      {"a constant map", arrow::map(text, i8),
       Constant(ListValue({ListValue({TextValue("k"), SignedValue(1)})})), R"([[["k", 1]]])"},
      {"a constant struct", arrow::list(arrow::struct_({{"a", i8}, {"b", text}})),
       Constant(ListValue({ListValue({NullValue(), TextValue("t")})})), R"([[{"b": "t"}]])"},
      {"a code under a null",
       text,
       {"vortex.dict", Fields({{1, 1}}), {}, {With(Numbers({0, 99}), Bools("10")), Strings({"a"})}},
       R"(["a", null])"},
      {"FSST's first form",
       text,
       {"vortex.fsst",
        "",
        {"hello...", "\5"},
        {Strings({std::string("\0\xFF!", 3), ""}), Numbers({6, 0})}},
       R"(["hello!", ""])"},
      {"OnPair", text, With(OnPair({0, 1, 1}, {0, 2, 2, 3}, {3, 9, 1}), Bools("101")),
       R"(["abc", null, "c"])"},
      {"zstd without a count", arrow::int16(),
       With(Zstd(Bytes<int16_t>({5, -6}), 4, 0), Bools("011")), "[null, 5, -6]"},
      {"a timestamp before 1970", arrow::timestamp(arrow::TimeUnit::MILLI), Timestamps(-1, -2, -3),
       "[-86402003]"},
      {"the last timestamp", arrow::timestamp(arrow::TimeUnit::NANO),
       Timestamps(106751, 85636, 854775807), "[9223372036854775807]"},
      {"a decimal in a narrow type",
       arrow::decimal256(50, 2),
       {"vortex.decimal", "", {"\xFF"}},
       R"(["-0.01"])"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const auto expected = Unwrap(arrow::json::ArrayFromJSONString(c.type, c.expected));
    const std::string bytes = FileOf(TypeOf(c.type), Flat(expected->length(), c.array));
    const auto values = ReadColumn(bytes);
    ASSERT_OK(values);
    EXPECT_EQ(expected->Diff(**values), "");
    test::ExpectConforms(Unwrap(Open(bytes)).Column(0), expected);
    for (int64_t row = 0; row < expected->length(); ++row) {
      EXPECT_EQ(
          expected->Slice(row, 1)->Diff(*Unwrap(Unwrap(Open(bytes)).Take({&row, 1}))->column(0)),
          "");
    }
    // Damage may give other values, but only such as ReadColumn() finds valid.
    for (size_t place = 4; place < bytes.size() / 2; place += 3) {
      std::string damaged = bytes;
      ++damaged[place];
      std::ignore = ReadColumn(damaged);
    }
  }
}

TEST(CraftedArray, IsRefusedWithItsCause) {
  const TypePtr& i8 = arrow::int8();
  const TypePtr& text = arrow::utf8();
  const std::string long_value = Bytes<uint32_t>({9}) + "abc";
  const struct {
    TypePtr type;
    uint64_t rows;
    Node array;
    std::string error;
  } cases[] = {
      {i8, 1, {"vortex.patched"}, "encoding 'vortex.patched' is not supported"},
      {text, 1, Numbers({1}), "vortex.primitive: cannot hold string"},
      {i8, 3, Numbers({1, 2}), "2 bytes for 3 values"},
      {i8, 1, {"vortex.primitive"}, "0 buffers where 1 belong"},
      {i8, 1, With(With(Numbers({1}), Bools("1")), Bools("1")), "2 children where 1 belong"},
      {i8, 1, {"vortex.zigzag"}, "child 0 is missing"},
      {i8, 1, {"vortex.primitive", "\x0A\x05", {"x"}}, "protobuf metadata is damaged"},
      {arrow::boolean(), 9, Bools("1"), "1 bytes for 9 bits"},
      {arrow::boolean(), 1, {"vortex.bool", Fields({{1, 8}}), {"ab"}}, "the bit offset is 8"},
      {i8, 1, Constant(SignedValue(128)), "does not fit"},
      {text, 1, Constant(TextValue("\xFF")), "not UTF-8"},
      {text, 2, Sparse(SignedValue(0), {0}, Strings({"a"})),
       "the fill: a scalar of type string holds"},
      {text, 1, Sparse(NullValue(), {0, 1}, Strings({"a", "b"})), "2 patches for 1 rows"},
      {text, 3, Sparse(NullValue(), {2, 1}, Strings({"a", "b"})), "ascend"},
      {text, 3, Sparse(NullValue(), {1, 2}, Strings({"a"})), "2 bytes for 3 values"},
      {text, 2, Sparse(NullValue(), {1}, Strings({"a"}), UINT64_MAX), "offset"},
      {text, 2, {"vortex.varbin", "", {"ab"}, {Numbers({0, 2, 1})}}, "offsets"},
      {text,
       1,
       {"vortex.varbin", Fields({{1, 11}}), {"a"}, {Numbers({0, 1})}},
       "unknown primitive type"},
      {i8, 5, RunEnd({2, 4}, Numbers({1, 2})), "run"},
      {i8, 1, {"vortex.dict", Fields({{1, 1}}), {}, {Numbers({1}), Numbers({7})}}, "code"},
      {i8, 1, {"vortex.dict", Fields({{1, UINT64_MAX}})}, "cannot be right"},
      {i8, 2, Chunked({0, 1}, {Numbers({1})}), "do not add up"},
      {i8, 1, {"fastlanes.bitpacked", Fields({{1, 3}}), {"short"}}, "bytes"},
      {i8, 3, {"vortex.sequence", Field(1, SignedValue(0)) + Field(2, SignedValue(64))}, "fit"},
      {text, 1, OnPair({2}, {0, 1}, {1}), "code"},
      {text, 1, OnPair({0}, {0, 1}, {1}), "does not have the length"},
      {text, 1, OnPair({0}, {0, 2}, {2}), "offsets"},
      {i8, 2, Zstd("a", 1, 1), "1 values for 2 valid rows"},
      {i8, 2, Zstd("a", 2, 2), "too short"},
      {i8, 1 << 30, Zstd("a", 1 << 30, 0), "claims to hold"},
      {text, 1, Zstd(long_value, 7, 1), "beyond its zstd frame"},
      {arrow::timestamp(arrow::TimeUnit::NANO), 1, Timestamps(106751, 85636, 854775808),
       "overflow"},
  };
  for (const auto& c : cases) {
    EXPECT_ERROR(ReadColumn(FileOf(TypeOf(c.type), Flat(c.rows, c.array))), c.error);
  }
}

}  // namespace
}  // namespace varlake::vortex::crafted
