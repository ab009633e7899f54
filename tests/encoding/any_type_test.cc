#include <arrow/extension/uuid.h>

#include <random>

#include "arrays.h"

// The encodings that apply to every type.

namespace varlake::test {
namespace {

using Rows = std::vector<int64_t>;

/// Four different values, then NULL.
std::vector<ArrayPtr> Samples() {
  using namespace arrow;  // NOLINT(google-build-using-namespace)
  std::vector<ArrayPtr> samples;
  const auto add = [&](const DataTypeVector& types, std::string_view json) {
    for (const auto& type : types) samples.push_back(Flat(type, json));
  };
  add({boolean()}, "[true, false, true, false, null]");
  add({int8(), int32(), date32(), timestamp(TimeUnit::MICRO, "UTC")}, "[7, 0, -128, 127, null]");
  add({uint16(), float16(), time64(TimeUnit::NANO)}, "[7, 0, 65504, 1, null]");
  add({uint64()}, "[7, 0, 18446744073709551615, 1, null]");
  add({float32(), float64()}, "[1.5, -0.0, NaN, -Inf, null]");
  add({decimal64(12, 2), decimal128(38, 2), decimal256(60, 2)},
      R"(["1.25", "0.00", "-9999999999.99", "2.56", null])");
  add({utf8(), binary(), large_utf8(), utf8_view(), binary_view()},
      R"(["x", "", "a text that is longer than any short copy", "thirteen \u00e9\u00e9", null])");
  add({fixed_size_binary(3)}, R"(["abc", "abd", "   ", "zzz", null])");
  add({list(int32())}, "[[1, null], [], [2], [3, 4, 5], null]");
  add({fixed_size_list(int8(), 2)}, "[[1, null], [0, 0], [2, 3], [4, 5], null]");
  add({struct_({field("a", int64()), field("b", utf8_view())})},
      R"([[1, "x"], [null, null], [2, "more than twelve bytes"], [3, ""], null])");
  add({map(utf8(), int32())}, R"([[["k", 1]], [], [["a", null], ["b", 2]], [["z", 0]], null])");
  return samples;
}

class AnyType : public testing::TestWithParam<ArrayPtr> {
 protected:
  static constexpr int64_t kRows = 150;

  const TypePtr& type() const { return GetParam()->type(); }
  ArrayPtr Values(const Rows& codes) const { return Pick(*GetParam(), codes); }
  lazy::ScalarPtr Value(int64_t code) const { return Unwrap(GetParam()->GetScalar(code)); }

  Rows RandomCodes(int64_t count) {
    Rows codes(count);
    for (int64_t& code : codes) code = static_cast<int64_t>(random_() % 5);
    return codes;
  }

  /// With an offset that is not a whole byte of a bitmap.
  LazyArrayPtr Sliced(Rows codes) const {
    codes.insert(codes.begin(), {2, 4, 2});
    return Lazy(Values(codes)->Slice(3));
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
};

INSTANTIATE_TEST_SUITE_P(, AnyType, testing::ValuesIn(Samples()),
                         [](const auto& sample) { return sample.param->type()->name(); });

TEST_P(AnyType, Plain) {
  const Rows codes = RandomCodes(kRows);
  ExpectConforms(lazy::Cached(Sliced(codes)), Values(codes));
}

TEST_P(AnyType, Constant) {
  for (const int64_t code : {2, 4}) {
    const auto array = lazy::Constant(type(), Value(code), 70);
    ExpectConforms(array, Values(Rows(70, code)));
    EXPECT_EQ(Unwrap(array)->encoding(), Encoding::kConstant);
  }
}

TEST_P(AnyType, Sparse) {
  constexpr int64_t kOffset = 5;
  // The first lies before the rows and the last after them.
  const Rows indices = {2, 5, 6, 13, 60, 61, 62, 80, 154, 155};
  const Rows patches = {0, 2, 4, 1, 3, 0, 4, 2, 3, 1};
  for (const int64_t fill : {0, 1, 4}) {
    Rows codes(kRows, fill);
    for (size_t i = 1; i + 1 < indices.size(); ++i) codes[indices[i] - kOffset] = patches[i];
    const auto array =
        lazy::Sparse(type(), Value(fill),
                     {Lazy(Integers(arrow::uint8(), indices)), Sliced(patches), kOffset}, kRows);
    ExpectConforms(array, Values(codes));
    EXPECT_EQ(Unwrap(array)->encoding(), Encoding::kSparse);
  }
}

TEST_P(AnyType, RunEnd) {
  const Rows ends = {2, 4, 5, 6, 75, 76, 80, 152, 153, 200};
  const Rows runs = {3, 0, 4, 1, 2, 4, 3, 0, 2, 1};
  Rows codes;
  for (size_t run = 0; run < runs.size(); ++run) codes.resize(ends[run], runs[run]);
  ExpectConforms(lazy::RunEnd(Lazy(Integers(arrow::uint16(), ends)), Sliced(runs), 3, kRows),
                 Values(codes)->Slice(3, kRows));
}

TEST_P(AnyType, Dictionary) {
  // Under a NULL lies a code that is out of range.
  Rows codes = RandomCodes(kRows);
  Rows stored = codes;
  Rows valid(kRows, 1);
  for (int64_t row = 3; row < kRows; row += 7) {
    codes[row] = -1;
    stored[row] = 99;
    valid[row] = 0;
  }
  const auto validity = Lazy(Pick(*Flat(arrow::boolean(), "[false, true]"), valid));
  const auto code_type = arrow::IntTypes()[type()->id() % 8];
  ExpectConforms(lazy::Dictionary(Unwrap(lazy::Masked(Lazy(Integers(code_type, stored)), validity)),
                                  Sliced({0, 1, 2, 3, 4})),
                 Values(codes));
}

TEST_P(AnyType, Chunked) {
  Rows codes = RandomCodes(57);
  const auto array =
      lazy::Chunked(type(), {Sliced({}), Sliced(codes), Unwrap(lazy::Constant(type(), Value(2), 9)),
                             Sliced({}), Sliced({4}), Sliced({0, 3})});
  codes.resize(66, 2);
  codes.insert(codes.end(), {4, 0, 3});
  ExpectConforms(array, Values(codes));
}

TEST_P(AnyType, Masked) {
  Rows codes = RandomCodes(kRows);
  const auto validity =
      lazy::RunEndBool(Lazy(arrow::uint8(), "[0, 9, 60, 63, 160]"), true, 2, kRows);
  const auto array = lazy::Masked(Sliced(codes), Unwrap(validity));
  std::fill_n(codes.begin(), 7, -1);
  std::fill_n(codes.begin() + 58, 3, -1);
  ExpectConforms(array, Values(codes));
}

TEST(Dictionary, LargeOnesAreNotFlattenedForAFewRows) {
  constexpr int64_t kEntries = int64_t{1} << 40;
  const auto odd = Unwrap(lazy::Sequence(arrow::int64(), ScalarOf(arrow::int8(), "5"),
                                         ScalarOf(arrow::int8(), "2"), kEntries));
  ExpectConforms(lazy::Dictionary(Lazy(arrow::int64(), "[1099511627775, null, 0, 7, 0]"), odd),
                 Flat(arrow::int64(), "[2199023255555, null, 5, 19, 5]"));
}

TEST(Dictionary, CodesMayBeSparseOrInRuns) {
  const auto words = Lazy(arrow::utf8(), R"(["a", "b", null])");
  const auto codes = Lazy(arrow::uint8(), "[1, null, 2, 0]");
  const auto places = Lazy(arrow::uint8(), "[2, 3, 5, 7]");
  ExpectConforms(lazy::Dictionary(Unwrap(lazy::RunEnd(places, codes, 0, 7)), words),
                 Flat(arrow::utf8(), R"(["b", "b", null, null, null, "a", "a"])"));
  const auto sparse =
      lazy::Sparse(arrow::uint8(), ScalarOf(arrow::uint8(), "0"), {places, codes}, 7);
  ExpectConforms(lazy::Dictionary(Unwrap(sparse), words),
                 Flat(arrow::utf8(), R"(["a", "a", "b", null, "a", null, "a"])"));
}

TEST(Dictionary, MayBeEmptyIfEveryCodeIsNull) {
  ExpectConforms(lazy::Dictionary(Lazy(arrow::int8(), "[null, null]"), Lazy(arrow::utf8(), "[]")),
                 Flat(arrow::utf8(), "[null, null]"));
}

TEST(FromArrow, KeepsArrowsOwnEncodings) {
  const ArrayPtr words = Flat(arrow::utf8(), R"(["a", null, "c"])");
  const ArrayPtr runs =
      Unwrap(arrow::RunEndEncodedArray::Make(5, Flat(arrow::int16(), "[2, 3, 5]"), words));
  const ArrayPtr coded =
      Unwrap(arrow::DictionaryArray::FromArrays(Flat(arrow::int8(), "[2, 0, 1, 2]"), words));
  ExpectConforms(Lazy(runs->Slice(1, 3)), words);
  ExpectConforms(Lazy(coded->Slice(1, 3)), words);
  EXPECT_EQ(Lazy(runs)->encoding(), Encoding::kRunEnd);
  EXPECT_EQ(Lazy(coded)->encoding(), Encoding::kDictionary);
  ExpectConforms(Lazy(arrow::null(), "[null, null]"), Flat(arrow::null(), "[null, null]"));
}

TEST(Map, RunsOnceForEachDistinctValue) {
  constexpr int64_t kRows = 100'000;
  const auto values = Lazy(arrow::int32(), "[3, 4]");
  const auto places = Lazy(arrow::int32(), "[10, 100000]");
  const auto codes = Lazy(Integers(arrow::uint8(), Rows(kRows, 1)));
  const auto four = ScalarOf(arrow::int32(), "4");
  const std::vector<LazyArrayPtr> arrays = {
      Unwrap(lazy::Constant(arrow::int32(), four, kRows)),
      Unwrap(lazy::Sparse(arrow::int32(), four, {places, values}, kRows)),
      Unwrap(lazy::RunEnd(places, values, 0, kRows)), Unwrap(lazy::Dictionary(codes, values))};
  const auto all = Unwrap(lazy::As(arrow::date32(), Unwrap(lazy::Chunked(arrow::int32(), arrays))));
  int64_t seen = 0;
  const auto same = [&](const ArrayPtr& some) {
    seen += some->length();
    return some;
  };
  const auto slice = Unwrap(all->Slice(1, all->length() - 2));
  EXPECT_TRUE(Unwrap(Unwrap(slice->Map(arrow::date32(), same))->Flatten())
                  ->Equals(Unwrap(slice->Flatten())));
  EXPECT_LT(seen, 12);
  for (const LazyArrayPtr& array : arrays) {
    const auto mask = lazy::RunEndBool(Lazy(arrow::int32(), "[50, 100000]"), true, 0, kRows);
    EXPECT_EQ(Unwrap(array->Filter(*Unwrap(mask)))->encoding(), array->encoding());
  }
}

TEST(Map, HoldsTheFunctionToItsType) {
  const auto mapped = Lazy(arrow::int8(), "[1]")->Map(arrow::boolean(), std::identity());
  EXPECT_ERROR(Unwrap(mapped)->Flatten(), "must give one bool for each value");
}

TEST(Nested, ChildrenStayLazy) {
  const auto numbers = Lazy(arrow::int32(), "[0, 1, 2, 3, 4, 5, 6, null]");
  const auto validity = Lazy(arrow::boolean(), "[true, false, true, true]");
  const auto offsets = Lazy(arrow::uint8(), "[1, 3, 4, 4, 8]");
  for (const TypePtr& type : {arrow::list(arrow::int32()), arrow::large_list(arrow::int32())}) {
    ExpectConforms(lazy::List(type, numbers, offsets, nullptr, validity, 4),
                   Flat(type, "[[1, 2], null, [], [4, 5, 6, null]]"));
    ExpectConforms(lazy::List(type, numbers, Lazy(arrow::int8(), "[5, 99, 0, 4]"),
                              Lazy(arrow::int8(), "[3, -1, 1, 2]"), validity, 4),
                   Flat(type, "[[5, 6, null], null, [0], [4, 5]]"));
  }
  const TypePtr pairs = arrow::fixed_size_list(arrow::int32(), 2);
  ExpectConforms(lazy::FixedSizeList(pairs, numbers, validity, 4),
                 Flat(pairs, "[[0, 1], null, [4, 5], [6, null]]"));

  const auto map = std::make_shared<arrow::MapType>(arrow::int32(), arrow::int32());
  const auto entries = lazy::Struct(map->value_type(), {numbers, numbers}, nullptr, 8);
  ExpectConforms(
      lazy::List(map, Unwrap(entries), Lazy(arrow::int8(), "[1, 2, 4]"), nullptr, nullptr, 2),
      Flat(map, "[[[1, 1]], [[2, 2], [3, 3]]]"));
  ExpectDamaged(lazy::List(map, Unwrap(entries), offsets, nullptr, nullptr, 4), 3, "NULL key");

  const TypePtr record = arrow::struct_({arrow::field("a", arrow::int32())});
  ExpectConforms(lazy::Struct(record, {Unwrap(numbers->Slice(4, 4))}, validity, 4),
                 Flat(record, "[[4], null, [6], [null]]"));
}

TEST(As, KeepsValuesOrFails) {
  const auto small = Lazy(arrow::int8(), "[-128, null, 127]");
  for (const TypePtr& type :
       {arrow::decimal32(5, 1), arrow::decimal128(5, 1), arrow::decimal256(5, 1)}) {
    const ArrayPtr expected = Flat(type, R"(["-12.8", null, "12.7"])");
    ExpectConforms(lazy::As(type, small), expected);
    ExpectConforms(lazy::As(type, Unwrap(lazy::As(arrow::decimal256(9, 1), small))), expected);
  }
  const auto large = Lazy(arrow::uint64(), "[1, 18446744073709551615]");
  ExpectConforms(lazy::As(arrow::decimal128(20, 0), large),
                 Flat(arrow::decimal128(20, 0), R"(["1", "18446744073709551615"])"));
  ExpectDamaged(lazy::As(arrow::int64(), large), 1, "does not fit int64");
  ExpectDamaged(lazy::As(arrow::uint8(), large), 1, "does not fit uint8");
  ExpectDamaged(lazy::As(arrow::uint64(), small), 0, "does not fit uint64");
  EXPECT_ERROR(lazy::As(arrow::float64(), large), "uint64 cannot stand for double");
  EXPECT_ERROR(lazy::As(arrow::utf8(), Lazy(arrow::binary(), "[]")), "cannot stand for string");
}

TEST(As, MakesUuidsOfListsOfBytes) {
  const auto counting = lazy::Sequence(arrow::uint8(), ScalarOf(arrow::int8(), "65"),
                                       ScalarOf(arrow::int8(), "1"), 48);
  const auto lists =
      lazy::FixedSizeList(arrow::fixed_size_list(arrow::uint8(), 16), Unwrap(counting),
                          Lazy(arrow::boolean(), "[true, false, true]"), 3);
  const auto uuids = Unwrap(lazy::As(arrow::extension::uuid(), Unwrap(lists)));
  const ArrayPtr expected = arrow::ExtensionType::WrapArray(
      arrow::extension::uuid(),
      Flat(arrow::fixed_size_binary(16), R"(["abcdefghijklmnop", null, "ABCDEFGHIJKLMNOP"])"));
  EXPECT_TRUE(Unwrap(uuids->Take(Rows{2, 1, 0}))->Equals(expected));
  const auto same = uuids->Compare(LazyArray::Comparison::kEqual, Unwrap(expected->GetScalar(0)));
  EXPECT_EQ(Unwrap(Unwrap(same)->TrueRows()), Rows{2});

  const lazy::Patches patches = {Lazy(arrow::uint8(), "[0, 1, 3]"), uuids};
  const auto sparse = lazy::Sparse(uuids->type(), Unwrap(expected->GetScalar(0)), patches, 4);
  EXPECT_TRUE(Unwrap(Unwrap(sparse)->Take(Rows{2, 1, 0}))->Equals(expected));
}

TEST(Take, NestedRowsThatHoldViewsBesideAnExtension) {
  const auto maps = [](const std::string& texts, const std::string& ids, const std::string& keys) {
    const ArrayPtr uuids = arrow::ExtensionType::WrapArray(arrow::extension::uuid(),
                                                           Flat(arrow::fixed_size_binary(16), ids));
    const ArrayPtr pairs = Unwrap(arrow::StructArray::Make(
        {Flat(arrow::binary_view(), texts), uuids}, std::vector<std::string>{"text", "id"}));
    const ArrayPtr offsets = Flat(arrow::int32(), "[0, 1, 2]");
    const ArrayPtr lists = Unwrap(arrow::ListArray::FromArrays(
        *offsets, *Unwrap(arrow::FixedSizeListArray::FromArrays(pairs, 1))));
    return Unwrap(arrow::MapArray::FromArrays(offsets, Flat(arrow::int8(), keys), lists));
  };
  const ArrayPtr taken = Unwrap(
      Lazy(maps(R"(["a", "b"])", R"(["0123456789abcdef", null])", "[1, 2]"))->Take(Rows{1, 0}));
  ASSERT_OK(taken->ValidateFull());
  EXPECT_TRUE(taken->Equals(maps(R"(["b", "a"])", R"([null, "0123456789abcdef"])", "[2, 1]")));
}

}  // namespace
}  // namespace varlake::test
