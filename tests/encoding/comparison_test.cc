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
    check(lazy::ZigZag(Packed(folded, small, 3)));
    // A frame of reference asks for ranges with two ends, on either side of zero.
    const LazyArrayPtr zigzag =
        Unwrap(lazy::ZigZag(Lazy(Integers(folded, {0, 1, 6, 7, 9, -1, -2}))));
    for (const int64_t reference : {int64_t{4}, int64_t{-4}, most - 3, least}) {
      check(lazy::FrameOfReference(zigzag, Unwrap(Integers(type, {reference})->GetScalar(0))));
    }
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

/// Counts the rows that are read of an array.
class Watched final : public LazyArray {
 public:
  explicit Watched(LazyArrayPtr values)
      : LazyArray(Encoding::kOther, values->type(), values->length()), values_(std::move(values)) {}

  mutable int64_t rows_read = 0;
  mutable int64_t most_at_once = 0;

 private:
  arrow::Result<ArrayPtr> Note(arrow::Result<ArrayPtr> rows) const {
    rows_read += Unwrap(rows)->length();
    most_at_once = std::max(most_at_once, (*rows)->length());
    return rows;
  }
  arrow::Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    return Note(values_->Flatten(offset, length));
  }
  arrow::Result<ArrayPtr> DoTake(std::span<const int64_t> rows) const override {
    return Note(values_->Take(rows));
  }

  LazyArrayPtr values_;
};

/// The first three left parts that occur get a code, and the others are patches.
template <typename Bits>
lazy::Made AlpRdOf(const arrow::Array& floats, int shift) {
  std::vector<uint16_t> dictionary;
  Numbers rows, right, patched_rows, patches;
  for (int64_t row = 0; row < floats.length(); ++row) {
    const Bits bits = floats.IsValid(row) ? NumberAt<Bits>(floats, row) : 0;
    const auto left = static_cast<uint16_t>(bits >> shift);
    right.push_back(static_cast<int64_t>(bits & ~(~Bits{0} << shift)));
    const int64_t code = std::ranges::find(dictionary, left) - dictionary.begin();
    rows.push_back(floats.IsValid(row) ? code % 3 : -1);
    if (code == 3 && floats.IsValid(row)) {
      patched_rows.push_back(row);
      patches.push_back(left);
    } else if (code < 3 && code == std::ssize(dictionary)) {
      dictionary.push_back(left);
    }
  }
  return lazy::AlpRd(
      Lazy(Pick(*Flat(arrow::uint8(), "[0, 1, 2]"), rows)), dictionary,
      Lazy(Integers(arrow::CTypeTraits<Bits>::type_singleton(), right)), shift,
      {Lazy(Integers(arrow::uint8(), patched_rows)), Lazy(Integers(arrow::uint16(), patches))});
}

template <typename Float, typename Bits>
void ExpectAlpRdCompares() {
  const TypePtr type = arrow::CTypeTraits<Float>::type_singleton();
  const std::string numbers =
      "1.0, 1.001, -1.001, -1.0, -1.002, 0.0, -0.0, 1e-40, -1e-40, 1.002, 3e38, Inf, -Inf, NaN, "
      "7.5";
  const ArrayPtr floats = Flat(type, "[" + numbers + ", null]");
  // From the sign alone, which NaNs share with numbers, to the longest left part.
  for (const int left_bits : {1, 4, 9, 12, 16}) {
    const lazy::Made array = AlpRdOf<Bits>(*floats, 8 * sizeof(Bits) - left_bits);
    ASSERT_TRUE(
        Unwrap(Unwrap(array)->Flatten())->Equals(floats, arrow::EqualOptions().nans_equal(true)));
    ExpectAllComparisons(array, *Flat(type, "[" + numbers + ", 1.0005, -1.0015, 2, -9]"),
                         NumberAt<Float>);
  }
}

TEST(Compare, AlpRdWithFloatsThatShareALeftPart) {
  ExpectAlpRdCompares<float, uint32_t>();
  ExpectAlpRdCompares<double, uint64_t>();
}

TEST(Compare, AlpRdReadsRightPartsOnlyWhereTheLeftOneLeavesItOpen) {
  // 1, 2, 4, then a little above 2, and 1 again.
  const auto right = std::make_shared<Watched>(Lazy(arrow::uint64(), "[0, 0, 0, 5, 0]"));
  const LazyArrayPtr floats = Unwrap(
      lazy::AlpRd(Lazy(arrow::uint8(), "[0, 1, 2, 1, 0]"), {0x3FF0, 0x4000, 0x4010}, right, 48));
  const auto above = [&](double constant) {
    return Unwrap(
        Unwrap(floats->Compare(Comparison::kGreater, arrow::MakeScalar(constant)))->TrueRows());
  };
  EXPECT_EQ(above(3), Numbers{2});
  EXPECT_EQ(right->rows_read, 0);
  EXPECT_EQ(above(2), (Numbers{2, 3}));
  EXPECT_EQ(right->rows_read, 2);
}

TEST(Compare, ZigZagAsksItsCodesAndNotEachRow) {
  constexpr int64_t kRows = int64_t{1} << 50;
  // -2 in every row, but for one 2 and one -3.
  const LazyArrayPtr codes =
      Unwrap(lazy::Sparse(arrow::uint8(), arrow::MakeScalar(uint8_t{3}),
                          {Lazy(arrow::uint8(), "[4, 9]"), Lazy(arrow::uint8(), "[4, 5]")}, kRows));
  const LazyArrayPtr mask = Unwrap(
      Unwrap(lazy::ZigZag(codes))->Compare(Comparison::kLess, arrow::MakeScalar(int8_t{-1})));
  ASSERT_EQ(mask->encoding(), Encoding::kSparse);
  EXPECT_EQ(Unwrap(mask->CountTrue()), kRows - 1);
}

TEST(Compare, DeltasAreSummedAFewBlocksAtATime) {
  constexpr int64_t kRows = 100 * kFastLanesBlock;
  const auto all = [](int32_t value, int64_t count) {
    return Unwrap(lazy::Constant(arrow::int32(), arrow::MakeScalar(value), count));
  };
  // Each lane counts from 1 to 32.
  const auto deltas = std::make_shared<Watched>(all(1, kRows));
  const LazyArrayPtr sums = Unwrap(lazy::Delta(all(0, kRows / 32), deltas, 0, kRows));
  const ArrayPtr answers =
      Unwrap(Unwrap(sums->Compare(Comparison::kGreater, arrow::MakeScalar(24)))->Flatten());
  EXPECT_EQ(static_cast<const arrow::BooleanArray&>(*answers).true_count(), kRows / 4);
  EXPECT_EQ(deltas->most_at_once, 8 * kFastLanesBlock);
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

TEST(Compare, PassesOverACodeThatLiesUnderANull) {
  const auto codes = Unwrap(
      lazy::Masked(Lazy(arrow::uint8(), "[0, 200]"), Lazy(arrow::boolean(), "[true, false]")));
  const auto words = Lazy(arrow::utf8(), R"(["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"])");
  ExpectConforms(lazy::Dictionary(codes, words), Flat(arrow::utf8(), R"(["a", null])"));
}

TEST(ReadLengths, OfADictionaryDecodesNoEntry) {
  // The second entry has a code that the table lacks, and the third an impossible length.
  for (const int64_t third : {1, 99}) {
    const LazyArrayPtr rows = Unwrap(lazy::Dictionary(
        Lazy(arrow::uint8(), "[1, null, 0]"), Unwrap(Fsst("\1\7\1", {0, 1, 2, 3}, {2, 5, third}))));
    Numbers lengths(3);
    ASSERT_OK(rows->ReadLengths(0, lengths));
    EXPECT_EQ(lengths, (Numbers{5, LazyArray::kNullLength, 2}));
    EXPECT_ERROR(rows->At(0), "FSST code");
  }
}

TEST(ReadLengths, OfNestedDictionariesMeetsAFaultOnceAtEachLevel) {
  LazyArrayPtr rows = Unwrap(Fsst("\1", {0, 1}, {99}));
  for (int i = 0; i < 60; ++i) rows = Unwrap(lazy::Dictionary(Lazy(arrow::uint8(), "[0]"), rows));
  Numbers length(1);
  EXPECT_ERROR(rows->ReadLengths(0, length), "FSST codes");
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
