#include <bit>
#include <numeric>
#include <random>

#include "arrays.h"
#include "varlake/encoding/bit_packing.h"
#include "varlake/encoding/simd.h"

namespace varlake::test {
namespace {

using Numbers = std::vector<int64_t>;

constexpr int64_t kRows = 1100;

Numbers RandomBits(int64_t count, int bits) {
  std::mt19937_64 random(bits);
  Numbers numbers(count);
  for (int64_t& number : numbers) number = bits == 0 ? 0 : random() >> (64 - bits);
  return numbers;
}

LazyArrayPtr Packed(const TypePtr& type, const Numbers& numbers, int bits, int64_t offset = 0,
                    const lazy::Patches& patches = {}) {
  return Unwrap(
      lazy::BitPacked(type, arrow::Buffer::FromString(PackSlowly(numbers, type->bit_width(), bits)),
                      bits, offset, std::ssize(numbers) - offset, patches));
}

/// Every fifth row is NULL.
LazyArrayPtr WithNulls(const LazyArrayPtr& values) {
  Numbers valid(values->length());
  for (size_t row = 0; row < valid.size(); ++row) valid[row] = row % 5 != 2;
  return Unwrap(lazy::Masked(values, Lazy(Pick(*Flat(arrow::boolean(), "[false, true]"), valid))));
}

ArrayPtr WithNulls(const ArrayPtr& values) {
  Numbers rows(values->length());
  for (int64_t row = 0; row < values->length(); ++row) rows[row] = row % 5 != 2 ? row : -1;
  return Pick(*values, rows);
}

/// `numbers`, padded with their last, as the format describes deltas.
lazy::Made DeltaOf(const TypePtr& type, const Numbers& numbers, int64_t offset, bool with_nulls) {
  constexpr std::array<int, 8> kOrder = {0, 4, 2, 6, 1, 5, 3, 7};
  const int lanes = 1024 / type->bit_width();
  Numbers bases;
  Numbers deltas((numbers.size() + 1023) / 1024 * 1024);
  Numbers kept(deltas.size());
  for (size_t block = 0; block < deltas.size(); block += 1024) {
    for (int lane = 0; lane < lanes; ++lane) {
      uint64_t previous = bases.emplace_back(lane);
      for (int field = 0; field < type->bit_width(); ++field) {
        const int at = 16 * kOrder[field / 8] + 128 * (field % 8) + lane;
        const size_t row = block + 64 * (at % 16) + 8 * kOrder[at / 16 % 8] + at / 128;
        const uint64_t value = numbers[std::min(row, numbers.size() - 1)];
        deltas[block + at] = value - std::exchange(previous, value);
        kept[block + at] = !with_nulls || (row - offset) % 5 != 2;
      }
    }
  }
  const auto validity = Lazy(Pick(*Flat(arrow::boolean(), "[false, true]"), kept));
  return lazy::Delta(Lazy(Integers(type, bases)),
                     Unwrap(lazy::Masked(Lazy(Integers(type, deltas)), validity)), offset,
                     std::ssize(numbers) - offset);
}

template <typename T>
void ExpectPackingAtEveryWidth() {
  constexpr T kReference = 200;
  for (int bits = 0; bits <= std::numeric_limits<T>::digits; ++bits) {
    const Numbers numbers = RandomBits(kRows, bits);
    const std::string expected = PackSlowly(numbers, 8 * sizeof(T), bits);
    const auto* packed = reinterpret_cast<const uint8_t*>(expected.data());
    std::vector<T> values(numbers.begin(), numbers.end());
    for (T& value : values) value += kReference;

    const SimdLevel best = ActiveSimdLevel();
    for (int level = 0; level <= static_cast<int>(best); ++level) {
      SCOPED_TRACE(testing::Message() << bits << " bits of " << sizeof(T) << ", level " << level);
      ActiveSimdLevel() = static_cast<SimdLevel>(level);
      std::string actual(PackedSize(kRows, bits), '?');
      PackBits<T>(values, bits, kReference, reinterpret_cast<uint8_t*>(actual.data()));
      EXPECT_TRUE(actual == expected);
      std::vector<T> unpacked(kRows);
      UnpackBits<T>(packed, bits, kReference, 0, unpacked);
      EXPECT_TRUE(unpacked == values);
    }
    Numbers all(kRows);
    std::iota(all.begin(), all.end(), -3);
    std::vector<T> picked(kRows);
    UnpackBitsAt<T>(packed, bits, kReference, 3, all, picked.data());
    EXPECT_TRUE(picked == values) << bits;
  }
}

TEST(BitPacking, ManyBlocksFromTheMiddleOfOne) {
  const Numbers numbers = RandomBits(4200, 5);
  EXPECT_TRUE(Unwrap(Packed(arrow::int16(), numbers, 5, 1000)->Flatten(30, 3100))
                  ->Equals(Integers(arrow::int16(), numbers)->Slice(1030, 3100)));
}

TEST(BitPacking, EveryWidthOnEveryInstructionSet) {
  ExpectPackingAtEveryWidth<uint8_t>();
  ExpectPackingAtEveryWidth<uint16_t>();
  ExpectPackingAtEveryWidth<uint32_t>();
  ExpectPackingAtEveryWidth<uint64_t>();
}

class IntegerType : public testing::TestWithParam<TypePtr> {
 protected:
  const TypePtr& type() const { return GetParam(); }
  int bits() const { return type()->bit_width(); }
};

INSTANTIATE_TEST_SUITE_P(, IntegerType, testing::ValuesIn(arrow::IntTypes()),
                         [](const auto& type) { return type.param->name(); });

TEST_P(IntegerType, BitPackedWithPatchesAndInAFrame) {
  // The patches have an offset of their own.
  constexpr int64_t kOffset = 17;
  Numbers numbers = RandomBits(kRows, bits() - 3);
  const auto packed = Packed(type(), numbers, bits() - 3, kOffset,
                             {Lazy(arrow::uint32(), "[1, 100, 101, 1110, 1182]"),
                              Lazy(Integers(type(), {1, -1, -2, -3, -4})), 100});
  numbers.erase(numbers.begin(), numbers.begin() + kOffset);
  for (const auto& [row, value] : {std::pair(0, -1), {1, -2}, {1010, -3}, {1082, -4}}) {
    numbers[row] = value;
  }
  ExpectConforms(packed, Integers(type(), numbers));

  for (int64_t& number : numbers) number += 100;
  const auto framed = lazy::FrameOfReference(WithNulls(packed), ScalarOf(type(), "100"));
  ExpectConforms(framed, WithNulls(Integers(type(), numbers)));
  EXPECT_EQ(Unwrap(framed)->encoding(), Encoding::kFrameOfReference);
}

TEST_P(IntegerType, FrameOfReferenceLeavesItsChildAlone) {
  const ArrayPtr stored = Integers(type(), {-1, 0, 5, 27});
  const auto framed = lazy::FrameOfReference(Lazy(stored), ScalarOf(type(), "100"));
  ExpectConforms(framed, Integers(type(), {99, 100, 105, 127}));
  EXPECT_TRUE(stored->Equals(Integers(type(), {-1, 0, 5, 27})));
}

TEST_P(IntegerType, ZigZag) {
  const auto array = lazy::ZigZag(WithNulls(Lazy(Integers(type(), {0, 1, 9, 2, 3, -1, -2}))));
  if (arrow::is_signed_integer(type()->id())) {
    EXPECT_ERROR(array, "not unsigned");
    return;
  }
  const auto most = static_cast<int64_t>((uint64_t{1} << (bits() - 1)) - 1);
  const TypePtr& signed_type = arrow::SignedIntTypes()[std::countr_zero(bits() / 8U)];
  ExpectConforms(array, WithNulls(Integers(signed_type, {0, -1, 9, 1, -2, -most - 1, most})));
}

TEST_P(IntegerType, Delta) {
  const Numbers numbers = RandomBits(kRows, bits());
  ExpectConforms(DeltaOf(type(), numbers, 9, /*with_nulls=*/true),
                 WithNulls(Integers(type(), numbers)->Slice(9)));
}

TEST_P(IntegerType, Rle) {
  // Three runs in the first block, and one in the second, whose indices then mean nothing.
  Numbers indices(2048, 9);
  Numbers numbers(2048, 44);
  for (int64_t row = 0; row < 1024; ++row) numbers[row] = 11 * ((indices[row] = row / 505) + 1);
  ExpectConforms(lazy::Rle(Lazy(Integers(type(), {11, 22, 33, 44})),
                           WithNulls(Lazy(Integers(arrow::uint16(), indices))),
                           Lazy(arrow::uint64(), "[70, 73]"), 5, kRows),
                 WithNulls(Integers(type(), numbers))->Slice(5, kRows));
}

TEST_P(IntegerType, Sequence) {
  const auto sequence = [&](std::string_view step, int64_t length) {
    return lazy::Sequence(type(), ScalarOf(type(), "120"), ScalarOf(arrow::int64(), step), length);
  };
  ExpectConforms(sequence("-30", 5), Integers(type(), {120, 90, 60, 30, 0}));
  ExpectConforms(sequence("0", 2), Integers(type(), {120, 120}));
  EXPECT_ERROR(sequence("9223372036854775807", 3), "do not fit");
  EXPECT_ERROR(sequence("-9223372036854775808", INT64_MAX), "do not fit");
}

TEST_P(IntegerType, DeltasKeepTheirValuesWhenWidened) {
  // The differences wrap at the stored width, and so must be summed there.
  const Numbers numbers = bits() == 8 && arrow::is_signed_integer(type()->id())
                              ? Numbers{-100, 50, 75, -10, 127}
                              : Numbers{200, 50, 75, 10, 255};
  const auto deltas = Unwrap(DeltaOf(type(), numbers, 0, /*with_nulls=*/false));
  for (const TypePtr& wide :
       {arrow::int16(), arrow::int32(), arrow::duration(arrow::TimeUnit::MILLI)}) {
    ExpectConforms(lazy::As(wide, deltas), Integers(wide, numbers));
  }
}

TEST_P(IntegerType, RunsKeepTheirNulls) {
  const auto ends = Lazy(type(), "[2, 4]");
  const auto validity = Lazy(arrow::boolean(), "[true, false]");
  const auto five = ScalarOf(type(), "5");
  const auto twos = Unwrap(lazy::Masked(Packed(type(), {2, 2}, 2), validity));
  const auto runs_of = [&](const lazy::Made& values) {
    return lazy::RunEnd(ends, Unwrap(values), 0, 4);
  };
  for (const lazy::Made& array : {runs_of(Lazy(type(), "[7, null]")),
                                  runs_of(lazy::FrameOfReference(Lazy(type(), "[2, null]"), five)),
                                  runs_of(lazy::FrameOfReference(twos, five)),
                                  lazy::FrameOfReference(Unwrap(runs_of(twos)), five)}) {
    ExpectConforms(array, Flat(type(), "[7, 7, null, null]"));
  }
}

TEST(Take, CoversRowsThatLieCloseOverALongRange) {
  constexpr int64_t kMany = 600'000;
  Numbers rows;
  for (int64_t row = 0; row < kMany; row += 250) rows.push_back(row);
  const auto counting = [](int64_t count, int64_t step) {
    return Unwrap(
        lazy::Sequence(arrow::int64(), arrow::MakeScalar(0), arrow::MakeScalar(step), count));
  };
  // With no deltas, each lane's 64 rows are its base.
  const auto zeros = lazy::Constant(arrow::int64(), arrow::MakeScalar(int64_t{0}), 600 * 1024);
  const auto taken =
      Unwrap(lazy::Delta(counting(600 * 16, 64), Unwrap(zeros), 0, kMany))->Take(rows);
  for (int64_t& row : rows) row -= row % 64;
  EXPECT_TRUE(Unwrap(taken)->Equals(Integers(arrow::int64(), rows)));
}

TEST(Alp, KeepsItsPatches) {
  for (const auto& [integers, floats] :
       {std::pair(arrow::int32(), arrow::float32()), std::pair(arrow::int64(), arrow::float64())}) {
    const lazy::Patches pi = {Lazy(arrow::uint8(), "[2]"), Lazy(floats, "[3.141592653589793]")};
    ExpectConforms(lazy::Alp(Packed(integers, {1, 2, 0, 4, 5}, 3), 0, 0, pi),
                   Flat(floats, "[1, 2, 3.141592653589793, 4, 5]"));
    ExpectConforms(lazy::Alp(Lazy(integers, "[-150, null, 0, 25]"), 2, 0, pi),
                   Flat(floats, "[-1.5, null, 3.141592653589793, 0.25]"));
  }
}

TEST(Alp, MultipliesTwiceInItsOwnType) {
  const Numbers numbers = RandomBits(kRows, 20);
  Numbers floats;
  Numbers doubles;
  for (const int64_t number : numbers) {
    floats.push_back(std::bit_cast<int32_t>(static_cast<float>(number) * 1e3F * 1e-7F));
    doubles.push_back(std::bit_cast<int64_t>(static_cast<double>(number) * 1e12 * 1e-14));
  }
  ExpectConforms(lazy::Alp(Packed(arrow::int32(), numbers, 20), 7, 3),
                 Integers(arrow::float32(), floats));
  ExpectConforms(lazy::Alp(Packed(arrow::int64(), numbers, 20), 14, 12),
                 Integers(arrow::float64(), doubles));
}

TEST(AlpRd, APatchReplacesTheEntryAndNotTheCode) {
  for (const auto& [integers, floats] : {std::pair(arrow::uint32(), arrow::float32()),
                                         std::pair(arrow::uint64(), arrow::float64())}) {
    const int shift = floats->bit_width() - 13;
    const std::vector<uint16_t> dictionary = {0x7FE, 0x800, 0x1801, 0x7F0};
    const Numbers left = RandomBits(kRows, 2);
    const Numbers right = RandomBits(kRows, shift);
    Numbers bits(kRows);
    for (int64_t row = 0; row < kRows; ++row) {
      bits[row] = uint64_t{row == 1030 ? uint16_t{1} : dictionary[left[row]]} << shift | right[row];
    }
    ExpectConforms(lazy::AlpRd(WithNulls(Packed(arrow::uint16(), left, 2)), dictionary,
                               Packed(integers, right, shift), shift,
                               {Lazy(arrow::uint16(), "[1030]"), Lazy(arrow::uint16(), "[1]")}),
                   WithNulls(Integers(floats, bits)));
  }
}

TEST(Claims, ThatDoNotAddUpAreRefused) {
  const TypePtr& u8 = arrow::uint8();
  const auto bytes = [](size_t size) { return arrow::Buffer::FromString(std::string(size, '\0')); };
  const auto zeros = [&](int64_t count) { return Lazy(Integers(u8, Numbers(count))); };
  EXPECT_ERROR(lazy::BitPacked(u8, bytes(1152), 9, 0, 1), "cannot be packed in 9 bits");
  EXPECT_ERROR(lazy::BitPacked(u8, bytes(256), 1, 1024, 1), "offset 1024");
  EXPECT_ERROR(lazy::BitPacked(u8, bytes(128), 1, 1023, 2), "need 256 bytes, not 128");
  EXPECT_ERROR(lazy::BitPacked(u8, bytes(0), 8, 0, INT64_MAX), "cannot begin");
  EXPECT_ERROR(Unwrap(lazy::BitPacked(u8, nullptr, 0, 0, int64_t{1} << 50))->Flatten(), "too many");
  EXPECT_ERROR(lazy::FrameOfReference(zeros(1), ScalarOf(u8, "null")), "reference is NULL");
  EXPECT_ERROR(lazy::FrameOfReference(zeros(1), ScalarOf(arrow::int8(), "-1")), "is no uint8");
  EXPECT_ERROR(lazy::Delta(zeros(127), zeros(1024), 0, 1), "127 delta bases where 128");
  EXPECT_ERROR(lazy::Delta(zeros(128), zeros(1024), 1, 1024), "outside the 1024 deltas");
  EXPECT_ERROR(lazy::Delta(zeros(125), zeros(1000), 0, 1), "not whole blocks");
  EXPECT_ERROR(lazy::Rle(zeros(2), zeros(2048), Lazy(u8, "[0, 3]"), 0, 1), "begins at run 3 of 2");
  EXPECT_ERROR(lazy::Rle(zeros(2), zeros(2048), Lazy(u8, "[1, 0]"), 0, 1), "offsets decrease");
  EXPECT_ERROR(lazy::Rle(zeros(2), zeros(2048), zeros(1), 0, 1), "1 block offsets where 2");
  ExpectDamaged(lazy::Rle(zeros(2), Lazy(u8, "[0, 2, 1]"), zeros(1), 0, 3), 1, "run 2 is outside");
  EXPECT_ERROR(lazy::Alp(Lazy(arrow::int32(), "[1]"), 11, 0), "exponents 11 and 0");
  EXPECT_ERROR(lazy::Alp(Lazy(arrow::int64(), "[1]"), 0, -1), "exponents 0 and -1");
  const auto right = Lazy(arrow::uint32(), "[0, 0]");
  EXPECT_ERROR(lazy::AlpRd(zeros(2), {1}, right, 32), "right part of 32 bits");
  ExpectDamaged(lazy::AlpRd(Lazy(u8, "[0, 1]"), {1}, right, 16), 1, "code 1 is outside");

  ExpectDamaged(lazy::Dictionary(Lazy(arrow::int8(), "[0, -1, 2]"), zeros(300)), 1, "code -1");
  ExpectDamaged(lazy::Dictionary(Lazy(u8, "[null, 3, 2]"), zeros(3)), 1, "code 3 is outside");
  ExpectDamaged(lazy::RunEnd(Lazy(u8, "[2, 2, 4]"), zeros(3), 0, 4), 0, "do not ascend");
  ExpectDamaged(lazy::RunEnd(Lazy(u8, "[2, 4]"), zeros(2), 1, 4), 0, "end at 4, before row 5");
  ExpectDamaged(lazy::RunEnd(Lazy(u8, "[2, null]"), zeros(2), 0, 2), 0, "NULL among the run ends");
  ExpectDamaged(lazy::RunEnd(zeros(0), zeros(0), 0, 1), 0, "end at 0");
  EXPECT_ERROR(lazy::RunEnd(zeros(1), zeros(2), 0, 0), "2 run values where 1");
  EXPECT_ERROR(lazy::RunEnd(zeros(1), zeros(1), UINT64_MAX, 1), "out of range");
  EXPECT_ERROR(lazy::Chunked(arrow::int8(), {zeros(1)}), "are uint8, not int8");
  EXPECT_ERROR(lazy::Masked(zeros(2), Lazy(arrow::boolean(), "[true]")), "1 validity flags");
  ExpectDamaged(
      lazy::List(arrow::list(u8), zeros(3), Lazy(u8, "[0, 2]"), Lazy(u8, "[3, 2]"), nullptr, 2), 1,
      "outside the 3 elements");
}

}  // namespace
}  // namespace varlake::test
