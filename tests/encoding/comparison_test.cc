#include "arrays.h"
#include "varlake/encoding/bit_packing.h"

// Encodings that compare without decoding. The conformance suite takes its constants from the rows;
// these lie beside, between and beyond them.

namespace varlake::test {
namespace {

using Comparison = LazyArray::Comparison;
using Numbers = std::vector<int64_t>;

/// `key(array, row)` gives a value that C++ orders as the column does.
template <typename Key>
void ExpectAllComparisons(const lazy::Made& made, const arrow::Array& constants, Key key) {
  const LazyArrayPtr array = Unwrap(made);
  const ArrayPtr rows = Unwrap(array->Flatten());
  for (int64_t i = 0; i < constants.length(); ++i) {
    const auto right = key(constants, i);
    std::array<Numbers, 6> expected;
    for (int64_t row = 0; row < rows->length(); ++row) {
      const auto left = key(*rows, row);
      const std::array answers = {left == right, left != right,  (left < right),
                                  left <= right, (left > right), left >= right};
      for (int c = 0; c < 6; ++c) {
        if (answers[c] && rows->IsValid(row)) expected[c].push_back(row);
      }
    }
    const lazy::ScalarPtr constant = Unwrap(constants.GetScalar(i));
    for (int c = 0; c < 6; ++c) {
      const LazyArrayPtr mask = Unwrap(array->Compare(static_cast<Comparison>(c), constant));
      ASSERT_EQ(Unwrap(mask->TrueRows()), expected[c]) << c << " with " << constant->ToString();
    }
  }
}

template <typename T>
T NumberAt(const arrow::Array& array, int64_t row) {
  return array.data()->GetValues<T>(1)[row];
}

LazyArrayPtr Packed(const TypePtr& type, const Numbers& numbers, int bits,
                    const lazy::Patches& patches = {}) {
  const auto bytes = arrow::Buffer::FromString(PackSlowly(numbers, type->bit_width(), bits));
  return Unwrap(lazy::BitPacked(type, bytes, bits, 0, std::ssize(numbers), patches));
}

template <typename T>
void ExpectIntegerEncodingsCompare() {
  const TypePtr type = arrow::CTypeTraits<T>::type_singleton();
  const int64_t least =
      std::is_signed_v<T> ? -static_cast<int64_t>(std::numeric_limits<T>::max()) - 1 : 0;
  const auto most = static_cast<int64_t>(std::numeric_limits<T>::max());
  const ArrayPtr constants =
      Integers(type, {least, least + 2, -2, -1, 0, 1, 4, 7, 8, 9, 17, most - 4, most - 3, most});
  const auto check = [&](const lazy::Made& array) {
    ExpectAllComparisons(array, *constants, NumberAt<T>);
  };
  const Numbers small = {3, 0, 7, 1, 4, 6, 2, 5};
  const lazy::Patches patches = {Lazy(arrow::uint8(), "[1, 4]"), Lazy(Integers(type, {most, 17}))};
  for (const LazyArrayPtr& child :
       {Packed(type, small, 3), Packed(type, small, 3, patches), Packed(type, {0, 0}, 0),
        Packed(type, {least, most, 1}, type->bit_width()), Lazy(Integers(type, small))}) {
    check(child);
    // The last two make some of the sums wrap.
    for (const int64_t reference : {int64_t{2}, int64_t{-3}, most - 3}) {
      check(lazy::FrameOfReference(child, Unwrap(Integers(type, {reference})->GetScalar(0))));
    }
  }
  for (const int step : {-2, 0, 3}) {
    check(lazy::Sequence(type, arrow::MakeScalar(step < 0 ? 17 : 1), arrow::MakeScalar(step), 6));
  }
  if constexpr (std::is_signed_v<T>) {
    const TypePtr folded = arrow::CTypeTraits<std::make_unsigned_t<T>>::type_singleton();
    check(lazy::ZigZag(Lazy(Integers(folded, {0, 1, 2, 3, 8, -1, -2}))));
  }
}

TEST(Compare, IntegersAtTheEdgesOfTheirWidthAndType) {
  ExpectIntegerEncodingsCompare<int8_t>();
  ExpectIntegerEncodingsCompare<uint16_t>();
  ExpectIntegerEncodingsCompare<int32_t>();
  ExpectIntegerEncodingsCompare<int64_t>();
  ExpectIntegerEncodingsCompare<uint64_t>();
}

TEST(Compare, NarrowIntegersWithAConstantThatTheyCannotHold) {
  const LazyArrayPtr narrow = Packed(arrow::int8(), {-128, 0, 1, 127}, 8);
  const TypePtr time = arrow::timestamp(arrow::TimeUnit::SECOND);
  ExpectAllComparisons(lazy::As(time, narrow), *Flat(time, "[-129, -128, 1, 127, 128, 257]"),
                       NumberAt<int64_t>);
  const TypePtr decimal = arrow::decimal128(30, 1);
  ExpectAllComparisons(
      lazy::As(decimal, narrow), *Flat(decimal, R"(["-1844674407370955161.5", "0.1", "25.7"])"),
      [](const arrow::Array& array, int64_t row) {
        return arrow::Decimal128(static_cast<const arrow::Decimal128Array&>(array).Value(row));
      });
}

TEST(Compare, AlpWithFloatsThatNoIntegerGives) {
  const char* constants =
      "[NaN, -Inf, Inf, -0.0, 0.0, 0.07, 0.071, -1.5, 3.25, 167772.16, 1e30, -1e30]";
  const auto alp = [](const TypePtr& integers, const TypePtr& floats) {
    return lazy::Alp(Lazy(integers, "[7, 0, -150, null, 0, 0, 16777216, 16777217, 2147483647]"), 2,
                     0, {Lazy(arrow::uint8(), "[4, 5]"), Lazy(floats, "[NaN, 3.25]")});
  };
  ExpectAllComparisons(alp(arrow::int32(), arrow::float32()), *Flat(arrow::float32(), constants),
                       NumberAt<float>);
  ExpectAllComparisons(alp(arrow::int64(), arrow::float64()), *Flat(arrow::float64(), constants),
                       NumberAt<double>);
}

/// Code 0 is "a", 1 is "ab" and 2 is "abcdefgh".
lazy::Made Fsst(const std::string& codes, const Numbers& offsets, const Numbers& lengths) {
  return lazy::Fsst(arrow::binary(),
                    {.symbols = arrow::Buffer::FromString("a_______ab______abcdefgh"),
                     .symbol_lengths = arrow::Buffer::FromString("\1\2\10"),
                     .codes = arrow::Buffer::FromString(codes),
                     .code_offsets = Lazy(Integers(arrow::int32(), offsets)),
                     .lengths = Lazy(Integers(arrow::int32(), lengths))});
}

TEST(Compare, FsstHoweverATextIsSpelled) {
  // "", "ab" in three ways, "a\0", "abcdefgha" and "\xFE".
  const std::string codes = {1, 0, -1, 'b', -1, 'a', -1, 'b', 0, -1, 0, 2, 0, -1, -2};
  ExpectAllComparisons(
      Fsst(codes, {0, 0, 1, 4, 8, 11, 13, 15}, {0, 2, 2, 2, 2, 9, 1}),
      *Flat(arrow::binary(), R"(["", "a", "a_", "a\u0000", "ab", "abc", "abcdefgh", "abcdefgha",
                                 "abcdefghab", "abcdefgi", "b", "\u00e9"])"),
      [](const arrow::Array& array, int64_t row) {
        return static_cast<const arrow::BinaryArray&>(array).GetString(row);
      });
  const auto text = std::make_shared<arrow::BinaryScalar>("ab");
  for (const char* damaged : {"\1\3", "\1\xFF"}) {
    const LazyArrayPtr row = Unwrap(Fsst(damaged, {0, 2}, {3}));
    EXPECT_ERROR(Unwrap(row->Compare(Comparison::kEqual, text))->CountTrue(), "FSST code");
  }
}

TEST(Compare, MakesNoArrayOfTheValues) {
  constexpr int64_t kRows = 1 << 20;
  const auto bytes = arrow::Buffer::FromString(std::string(PackedSize(kRows, 1), '\x01'));
  const LazyArrayPtr packed = Unwrap(lazy::BitPacked(arrow::int64(), bytes, 1, 0, kRows));
  const lazy::ScalarPtr one = arrow::MakeScalar(int64_t{1});
  const LazyArrayPtr counting =
      Unwrap(lazy::Sequence(arrow::int64(), arrow::MakeScalar(0), one, kRows + 1));
  const lazy::Made text = lazy::Fsst(
      arrow::utf8(),
      {.symbols = arrow::Buffer::FromString("eight!!!"),
       .symbol_lengths = arrow::Buffer::FromString("\10"),
       .codes = arrow::Buffer::FromString(std::string(4 * kRows, '\0')),
       .code_offsets = Unwrap(lazy::Sequence(arrow::int64(), arrow::MakeScalar(0),
                                             arrow::MakeScalar(64), kRows / 16 + 1)),
       .lengths = Unwrap(lazy::Constant(arrow::int32(), arrow::MakeScalar(512), kRows / 16))});
  const struct {
    lazy::Made array;
    lazy::ScalarPtr constant;
    int64_t count;
  } cases[] = {
      {packed, one, kRows / 8},
      {lazy::As(arrow::date64(), packed), std::make_shared<arrow::Date64Scalar>(0), kRows / 8 * 7},
      {lazy::Alp(packed, 0, 0), arrow::MakeScalar(1.0), kRows / 8},
      {counting, one, 1},
      {text, arrow::MakeScalar("eight"), 0},
  };
  for (const auto& [array, constant, count] : cases) {
    const int64_t before = arrow::default_memory_pool()->total_bytes_allocated();
    EXPECT_EQ(Unwrap(Unwrap(Unwrap(array)->Compare(Comparison::kEqual, constant))->CountTrue()),
              count);
    EXPECT_LT(arrow::default_memory_pool()->total_bytes_allocated() - before, 2 * kRows)
        << *constant->type;
  }
  // No value of one bit is 2.
  EXPECT_EQ(Unwrap(packed->Compare(Comparison::kLess, arrow::MakeScalar(int64_t{2})))->encoding(),
            Encoding::kConstant);
}

}  // namespace
}  // namespace varlake::test
