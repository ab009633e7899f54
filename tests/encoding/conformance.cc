#include <arrow/util/float16.h>

#include <algorithm>
#include <compare>
#include <random>

#include "arrays.h"

// The one suite that every encoding passes. What it expects comes from Arrow's flat array alone.

namespace varlake::test {
namespace {

using arrow::Type;
using Comparison = LazyArray::Comparison;
using Rows = std::vector<int64_t>;

bool IsTextOrBytes(const arrow::DataType& type) {
  return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id());
}

arrow::EqualOptions Exactly() {
  return arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
}

void ExpectSame(const arrow::Result<ArrayPtr>& actual, const ArrayPtr& expected) {
  ASSERT_OK(actual);
  ASSERT_OK((*actual)->ValidateFull());
  ASSERT_TRUE((*actual)->Equals(expected, Exactly())) << expected->Diff(**actual).substr(0, 400);
}

/// Both ends, a stretch of neighbours, and scattered rows.
Rows SomeRows(int64_t length, std::mt19937& random) {
  Rows rows;
  for (int64_t row = 0; row < length; ++row) {
    const bool in_stretch = row > length / 3 && row < length / 3 + 40 && row % 3 != 0;
    if (row == 0 || row == length - 1 || in_stretch || random() % (length / 8 + 2) == 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

LazyArray::Bytes BytesAt(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return std::nullopt;
  if (arrow::is_binary_like(array.type_id())) {
    return static_cast<const arrow::BinaryArray&>(array).GetView(row);
  }
  if (arrow::is_large_binary_like(array.type_id())) {
    return static_cast<const arrow::LargeBinaryArray&>(array).GetView(row);
  }
  return static_cast<const arrow::BinaryViewArray&>(array).GetView(row);
}

void ExpectTextWalks(const LazyArray& array, const arrow::Array& expected) {
  const int64_t offset = array.length() / 4;
  std::vector<LazyArray::Bytes> rows(array.length() - offset, "stale");
  Rows lengths(rows.size(), 77);
  arrow::ArrayVector owners;
  ASSERT_OK(array.ReadBytes(offset, rows, owners));
  ASSERT_OK(array.ReadLengths(offset, lengths));
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const LazyArray::Bytes bytes = BytesAt(expected, offset + i);
    ASSERT_TRUE(rows[i] == bytes && lengths[i] == (bytes ? std::ssize(*bytes) : -1)) << offset + i;
  }
}

void ExpectTrueRows(const LazyArray& array, const arrow::Array& expected) {
  const auto& booleans = static_cast<const arrow::BooleanArray&>(expected);
  const int64_t offset = array.length() / 5;
  Rows rows;
  for (int64_t row = offset; row < array.length(); ++row) {
    if (booleans.IsValid(row) && booleans.Value(row)) rows.push_back(row);
  }
  EXPECT_EQ(Unwrap(array.TrueRows(offset, array.length() - offset)), rows);
  EXPECT_EQ(Unwrap(array.CountTrue(offset, array.length() - offset)), std::ssize(rows));
  EXPECT_EQ(Unwrap(array.CountTrue()), booleans.true_count());
}

void ExpectRowsAndWalks(const LazyArray& array, const ArrayPtr& expected, std::mt19937& random) {
  ASSERT_EQ(array.length(), expected->length());
  ASSERT_TRUE(array.type()->Equals(expected->type())) << *array.type();
  // Single rows come first, before any cache is filled.
  Rows rows = SomeRows(array.length(), random);
  for (size_t i = 0; i < rows.size(); i += 1 + rows.size() / 8) {
    const auto value = Unwrap(array.At(rows[i]));
    ASSERT_TRUE(value->Equals(*Unwrap(expected->GetScalar(rows[i])), Exactly())) << rows[i];
  }
  ExpectSame(array.Take(rows), Pick(*expected, rows));
  rows.insert(rows.end(), rows.size() / 2, array.length() / 2);
  std::ranges::shuffle(rows, random);
  ExpectSame(array.Take(rows), Pick(*expected, rows));
  ExpectSame(array.Flatten(), expected);

  int64_t walked = 0;
  EXPECT_OK(array.Walk([&](const ArrayPtr& batch) {
    ExpectSame(batch, expected->Slice(walked, batch->length()));
    walked += batch->length();
    return arrow::Status::OK();
  }));
  EXPECT_EQ(walked, array.length());
  if (IsTextOrBytes(*array.type())) ExpectTextWalks(array, *expected);
  if (array.type()->id() == Type::BOOL) ExpectTrueRows(array, *expected);
}

template <typename Array>
std::partial_ordering OrderAs(const arrow::Array& array, int64_t left, int64_t right) {
  const auto& typed = static_cast<const Array&>(array);
  return typed.GetView(left) <=> typed.GetView(right);
}

std::partial_ordering OrderOf(const arrow::Array& array, int64_t left, int64_t right) {
  const Type::type id = array.type_id();
  if (id == Type::EXTENSION) {
    return OrderOf(*static_cast<const arrow::ExtensionArray&>(array).storage(), left, right);
  }
  if (IsTextOrBytes(*array.type())) return *BytesAt(array, left) <=> *BytesAt(array, right);
  if (id == Type::BOOL) return OrderAs<arrow::BooleanArray>(array, left, right);
  if (id == Type::FLOAT) return OrderAs<arrow::FloatArray>(array, left, right);
  if (id == Type::DOUBLE) return OrderAs<arrow::DoubleArray>(array, left, right);
  if (id == Type::FIXED_SIZE_BINARY)
    return OrderAs<arrow::FixedSizeBinaryArray>(array, left, right);
  if (id == Type::HALF_FLOAT) {
    const auto& bits = static_cast<const arrow::HalfFloatArray&>(array);
    return arrow::util::Float16::FromBits(bits.Value(left)).ToFloat() <=>
           arrow::util::Float16::FromBits(bits.Value(right)).ToFloat();
  }
  // An integer of some width, from its most significant byte down.
  const int width = array.type()->byte_width();
  const uint8_t* bytes = array.data()->GetValues<uint8_t>(1, array.offset() * width);
  for (int i = width - 1, flip = arrow::is_unsigned_integer(id) ? 0 : 0x80; i >= 0; --i, flip = 0) {
    const auto order = (bytes[left * width + i] ^ flip) <=> (bytes[right * width + i] ^ flip);
    if (std::is_neq(order)) return order;
  }
  return std::partial_ordering::equivalent;
}

/// What `answer(row)` gives for each row: 0, 1, or -1 for NULL.
template <typename Answer>
ArrayPtr Booleans(int64_t length, Answer answer) {
  static const ArrayPtr kBoth = Flat(arrow::boolean(), "[false, true]");
  Rows answers(length);
  for (int64_t row = 0; row < length; ++row) answers[row] = answer(row);
  return Pick(*kBoth, answers);
}

void ExpectMaskAndFilter(const LazyArray& array, const ArrayPtr& expected, const LazyArray& mask,
                         const ArrayPtr& expected_mask) {
  ExpectSame(mask.Flatten(), expected_mask);
  ExpectTrueRows(mask, *expected_mask);
  ExpectSame(Unwrap(array.Filter(mask))->Flatten(),
             Pick(*expected, Unwrap(Lazy(expected_mask)->TrueRows())));
}

void ExpectComparisons(const LazyArray& array, const ArrayPtr& expected, std::mt19937& random) {
  // One comparison for a long array, and all six for a short one.
  const int first = static_cast<int>(random() % 6);
  for (int i = first; i < first + (array.length() > 100 ? 1 : 6); ++i) {
    const auto pivot = static_cast<int64_t>(random() % array.length());
    SCOPED_TRACE(testing::Message() << "comparison " << i % 6 << " with row " << pivot);
    const ArrayPtr wanted = Booleans(array.length(), [&](int64_t row) {
      if (expected->IsNull(row) || expected->IsNull(pivot)) return -1;
      const auto order = OrderOf(*expected, row, pivot);
      const std::array answers = {std::is_eq(order),   std::is_neq(order), std::is_lt(order),
                                  std::is_lteq(order), std::is_gt(order),  std::is_gteq(order)};
      return int{answers[i % 6]};
    });
    const auto mask =
        Unwrap(array.Compare(static_cast<Comparison>(i % 6), Unwrap(expected->GetScalar(pivot))));
    ExpectMaskAndFilter(array, expected, *mask, wanted);
  }
}

void ExpectFilters(const LazyArray& array, const ArrayPtr& expected, std::mt19937& random) {
  const auto is_null = [](const ArrayPtr& values) {
    return Booleans(values->length(), [&](int64_t row) { return int{values->IsNull(row)}; });
  };
  ExpectMaskAndFilter(array, expected, *Unwrap(array.Map(arrow::boolean(), is_null)),
                      is_null(expected));
  const ArrayPtr some =
      Booleans(array.length(), [&](int64_t) { return static_cast<int>(random() % 3) - 1; });
  ExpectMaskAndFilter(array, expected, *Lazy(some), some);
  if (array.length() == 0) return;
  if (arrow::is_nested(array.type()->id())) {
    EXPECT_ERROR(array.Compare(Comparison::kEqual, Unwrap(array.At(0))), "have no order");
  } else {
    ExpectComparisons(array, expected, random);
  }
}

void ExpectBounds(const LazyArray& array) {
  for (const int64_t row : {int64_t{-1}, array.length(), INT64_MAX, INT64_MIN}) {
    EXPECT_TRUE(array.At(row).status().IsIndexError());
    EXPECT_TRUE(array.Take(Rows{row, 0}).status().IsIndexError());
    EXPECT_TRUE(array.Flatten(row, 1).status().IsIndexError());
    EXPECT_TRUE(array.Slice(1, row).status().IsIndexError());
  }
}

}  // namespace

void ExpectConforms(const lazy::Made& made, const ArrayPtr& expected) {
  ASSERT_OK(made);
  const LazyArray& array = **made;
  const int64_t length = array.length();
  std::mt19937 random(length * 64 + array.type()->id() + expected->null_count());
  ASSERT_NO_FATAL_FAILURE(ExpectRowsAndWalks(array, expected, random));
  ExpectFilters(array, expected, random);
  ExpectBounds(array);

  // Empty, short across a block's edge, and a slice of a slice.
  ExpectRowsAndWalks(*Unwrap(array.Slice(length, 0)), expected->Slice(0, 0), random);
  const int64_t offset = length > 1050 ? 1003 : length / 3;
  const int64_t count = std::min<int64_t>(length - offset, 45);
  const LazyArrayPtr slice = Unwrap(array.Slice(offset, count));
  SCOPED_TRACE("in a slice");
  ExpectRowsAndWalks(*slice, expected->Slice(offset, count), random);
  ExpectFilters(*slice, expected->Slice(offset, count), random);
  ExpectSame(Unwrap(slice->Slice(count / 2, count / 3))->Flatten(),
             expected->Slice(offset + count / 2, count / 3));
}

void ExpectDamaged(const lazy::Made& made, int64_t row, const std::string& message) {
  if (!made.ok()) {
    EXPECT_ERROR(made, message);
    return;
  }
  const LazyArray& array = **made;
  EXPECT_ERROR(array.At(row), message);
  EXPECT_ERROR(array.Take(Rows{0, row, array.length() - 1}), message);
  EXPECT_ERROR(array.Flatten(), message);
  EXPECT_ERROR(Unwrap(array.Slice(row, 1))->Flatten(), message);
  EXPECT_ERROR(array.Walk([](const ArrayPtr&) { return arrow::Status::OK(); }), message);
  const auto is_null = [](const ArrayPtr& values) {
    return Booleans(values->length(), [&](int64_t i) { return int{values->IsNull(i)}; });
  };
  EXPECT_ERROR(Unwrap(array.Map(arrow::boolean(), is_null))->CountTrue(), message);
  if (!IsTextOrBytes(*array.type())) return;
  std::vector<LazyArray::Bytes> rows(array.length());
  arrow::ArrayVector owners;
  EXPECT_ERROR(array.ReadBytes(0, rows, owners), message);
}

}  // namespace varlake::test
