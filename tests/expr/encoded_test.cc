#include <arrow/api.h>
#include <fmt/format.h>

#include "expr/rows.h"
#include "support/assertions.h"
#include "varlake/expr/followed_path.h"
#include "varlake/lazy_encodings.h"
#include "varlake/variant/arrow_type.h"

// An expression gives the same on a column in any encoding as on its flat values.

namespace varlake::test {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

LazyArrayPtr Lazy(const std::shared_ptr<arrow::DataType>& type, std::string_view json) {
  return Unwrap(lazy::FromArrow(ArrayOf(type, json)));
}

/// Twelve rows in each encoding, from four values of which the second is NULL.
std::vector<LazyArrayPtr> Encodings(const LazyArrayPtr& values) {
  const auto& type = values->type();
  const auto places = Lazy(arrow::uint8(), "[1, 4, 9, 12]");
  std::vector<LazyArrayPtr> arrays = {
      Unwrap(lazy::Constant(type, Unwrap(values->At(0)), 12)),
      Unwrap(lazy::Constant(type, Unwrap(values->At(1)), 12)),
      Unwrap(lazy::Sparse(type, Unwrap(values->At(1)), {places, values, 1}, 12)),
      Unwrap(lazy::Sparse(type, Unwrap(values->At(2)), {places, values, 1}, 12)),
      Unwrap(lazy::RunEnd(places, values, 0, 12)),
      Unwrap(lazy::Dictionary(Lazy(arrow::uint8(), "[3, 0, null, 1, 2, 2, 0, 3, null, 0, 1, 2]"),
                              values)),
      Unwrap(lazy::Chunked(type, {values, values, values}))};
  arrays.push_back(Unwrap(lazy::FromArrow(Unwrap(arrays.back()->Flatten()))));
  return arrays;
}

StoredBatch Encoded(ColumnUse use, const LazyArrayPtr& values) {
  return {arrow::RecordBatch::Make(arrow::schema({}), values->length(), arrow::ArrayVector{}),
          {{std::move(use), values}}};
}

/// Its values and the rows that it keeps, or its errors.
std::string Outcome(const Expression& filter, const StoredBatch& batch, const RowSelection& rows) {
  const auto values = filter.Evaluate(*batch.flat, rows, {}, batch.encoded);
  const auto kept = ApplyFilter(filter, *batch.flat, rows, {}, batch.encoded);
  std::string text = values.ok() ? (*values)->ToString() : ErrorOf(values);
  for (int64_t i = 0; kept.ok() && i < kept->size(); ++i) text += " " + std::to_string((*kept)[i]);
  return text + " " + ErrorOf(kept);
}

void ExpectAlike(const Rows& flat, const StoredBatch& encoded, const std::string& condition) {
  const auto filter = Unwrap(ParseFilter(condition, *flat.declared));
  const auto all = RowSelection::All(flat.stored->num_rows(), 1000);
  for (const RowSelection& rows :
       {all, all.Narrow({0, 3, 4, 11}), all.Narrow({1}), all.Narrow({})}) {
    EXPECT_EQ(Outcome(*filter, encoded, rows), Outcome(*filter, {flat.stored}, rows)) << condition;
  }
}

/// With `@` for the column.
std::vector<std::string> Conditions(const std::string& column) {
  std::vector<std::string> conditions = {"@ = '7'",
                                         "@ <=> null",
                                         "@ is not null",
                                         "not (@ < '7')",
                                         "@ like 'a%'",
                                         "@ in ('7', null)",
                                         "@::int + 1 > 7",
                                         "@ = 'abc' or @ is null",
                                         "@ > '1' and @ != 'abc' and @::int = 7"};
  for (std::string& text : conditions) {
    for (size_t at = 0; (at = text.find('@')) != std::string::npos;) text.replace(at, 1, column);
  }
  return conditions;
}

TEST(Encoded, AColumnGivesWhatItsFlatValuesGive) {
  for (const auto& values : Encodings(Lazy(arrow::utf8(), R"(["7", null, "10", "abc"])"))) {
    for (const std::string& condition : Conditions("x")) {
      ExpectAlike(RowsOf(Unwrap(values->Flatten())), Encoded({.column = {"x"}}, values), condition);
    }
  }
}

TEST(Encoded, AColumnServesTheMembersBelowIt) {
  const auto type =
      arrow::struct_({arrow::field("a", arrow::int32()), arrow::field("b", arrow::int8())});
  for (const auto& values : Encodings(Lazy(type, "[[1, 1], null, [null, 2], [3, 0]]"))) {
    for (const char* condition :
         {"x.a > 1", "x.a is null", "x is null", "x.a = x.b", "6 / x.b = 3"}) {
      ExpectAlike(RowsOf(Unwrap(values->Flatten())), Encoded({.column = {"x"}}, values), condition);
    }
  }
}

TEST(Encoded, APathGivesWhatItsVariantsGive) {
  const ColumnUse use = {.column = {"data"}, .path = {"k"}};
  for (const auto& values : Encodings(Lazy(arrow::utf8(), R"(["7", null, "10", "abc"])"))) {
    std::vector<std::string> documents;
    for (int64_t row = 0; row < values->length(); ++row) {
      const auto value = Unwrap(values->At(row));
      documents.push_back(value->is_valid ? R"({"k": ")" + value->ToString() + "\"}" : "{}");
    }
    for (const std::string& condition : Conditions("data:k")) {
      ExpectAlike(Rows::OfVariants(documents, "k string"), Encoded(use, values), condition);
    }
  }
}

/// As Parquet's reader hands over `data:k[0]` from dictionary pages.
TEST(Encoded, AnElementWithoutAValueIsNotMissing) {
  const auto typed = Unwrap(arrow::DictionaryArray::FromArrays(
      ArrayOf(arrow::int32(), "[0, null, null, 1]"), ArrayOf(arrow::utf8(), R"(["a", "b"])")));
  const auto where = [&](std::string_view present, std::string_view condition) {
    const FollowedPath followed{
        Unwrap(arrow::StructArray::Make({typed}, {"typed_value"},
                                        ArrayOf(arrow::boolean(), present)->data()->buffers[1])),
        2};
    const auto field = followed.FieldFor({.column = {"data"}, .path = {"k", uint32_t{0}}});
    return Rows{arrow::schema({VariantField("data")}),
                arrow::RecordBatch::Make(arrow::schema({field}), 4, {followed.group})}
        .Where(condition);
  };
  EXPECT_EQ(where("[true, false, false, true]", "data:k[0] is null"), "1 2");
  EXPECT_EQ(where("[true, true, false, true]", "data:k[0] is null"), "2");
  EXPECT_EQ(where("[true, false, false, true]", "data:k[0] > 'a'"), "3");
}

TEST(Encoded, BatchesMayShareADictionaryOrNot) {
  const arrow::Schema schema({arrow::field("x", arrow::int32())});
  const auto filter = Unwrap(ParseFilter("x = 100", schema));
  const auto counting = [](int first, int64_t length) {
    return Unwrap(
        lazy::Sequence(arrow::int32(), arrow::MakeScalar(first), arrow::MakeScalar(1), length));
  };
  const auto match_in = [&](const LazyArrayPtr& values) {
    const auto column = Unwrap(lazy::Dictionary(counting(0, 128), values));
    const StoredBatch batch = Encoded({.column = {"x"}}, column);
    const auto kept =
        Unwrap(ApplyFilter(*filter, *batch.flat, RowSelection::All(128), {}, batch.encoded));
    return kept.size() == 1 ? kept[0] : -1;
  };
  // Each new dictionary may lie where the last one lay, and two slices have the same buffers.
  for (int first = 0; first < 10; ++first) {
    const ArrayPtr numbers = Unwrap(counting(first, 200)->Flatten());
    for (const int offset : {0, 0, 8, 0}) {
      EXPECT_EQ(match_in(Unwrap(lazy::FromArrow(numbers->Slice(offset, 128)))),
                100 - first - offset);
    }
  }
}

TEST(Equality, LooksAtEveryByteOfText) {
  const std::string longest = "abcdefghijklmnopqrst";
  for (size_t size = 0; size <= longest.size(); ++size) {
    const std::string wanted = longest.substr(0, size);
    std::string json = fmt::format(R"(["{0}", null, "{0}z")", wanted);
    for (size_t at = 0; at < size; ++at) {
      json += fmt::format(R"(, "{}")", std::string(wanted).replace(at, 1, "_"));
    }
    const Rows rows = RowsOf(ArrayOf(arrow::utf8(), fmt::format(R"({}, "{}"])", json, wanted)));
    EXPECT_EQ(rows.Where("x = '" + wanted + "'"), "0 " + std::to_string(size + 3));
  }
}

TEST(Order, HoldsAtTheEndsOfAType) {
  const Rows bytes = RowsOf(ArrayOf(arrow::int8(), "[-128, null, 0, 127]"));
  const Rows large = RowsOf(ArrayOf(arrow::uint64(), "[0, null, 5, 18446744073709551615]"));
  const Rows reals = RowsOf(ArrayOf(arrow::float32(), "[-Inf, null, -0.0, NaN]"));
  EXPECT_EQ(bytes.Select("x >= 127"), "false NULL false true");
  EXPECT_EQ(bytes.Select("x > 127"), "false NULL false false");
  EXPECT_EQ(bytes.Select("x < 128"), "true NULL true true");
  EXPECT_EQ(bytes.Select("x <=> -128"), "true false false false");
  EXPECT_EQ(bytes.Select("x > -129"), "true NULL true true");
  EXPECT_EQ(large.Select("x = 18446744073709551615"), "false NULL false true");
  EXPECT_EQ(large.Select("x < 18446744073709551616"), "true NULL true true");
  EXPECT_EQ(reals.Select("x > 0"), "false NULL false true");
  EXPECT_EQ(reals.Select("x = 0"), "false NULL true false");
}

/// Zeros, which counts the rows that are decoded.
class Counting final : public LazyArray {
 public:
  explicit Counting(int64_t length) : LazyArray(Encoding::kPlain, arrow::int32(), length) {}

  mutable int64_t decoded = 0;

 private:
  Result<ArrayPtr> DoFlatten(int64_t /*offset*/, int64_t length) const override {
    decoded += length;
    return arrow::MakeArrayFromScalar(arrow::Int32Scalar(0), length);
  }
};

TEST(Encoded, OnlyWhatIsNeededIsDecoded) {
  constexpr int64_t kRows = 1'000'000'000;
  const arrow::Schema schema({arrow::field("x", arrow::int32())});
  const auto filter = Unwrap(ParseFilter("x + 1 = 1 or x < 0", schema));

  const auto patches = std::make_shared<Counting>(2);
  const StoredBatch sparse =
      Encoded({.column = {"x"}},
              Unwrap(lazy::Sparse(arrow::int32(), arrow::MakeScalar(5),
                                  {Lazy(arrow::int32(), "[3, 999999999]"), patches}, kRows)));
  const auto all = RowSelection::All(kRows);
  const RowSelection kept = Unwrap(ApplyFilter(*filter, *sparse.flat, all, {}, sparse.encoded));
  ASSERT_EQ(kept.size(), 2);
  EXPECT_EQ(kept[1], kRows - 1);
  EXPECT_EQ(patches->decoded, 2);

  const auto dense = std::make_shared<Counting>(kRows);
  const StoredBatch batch = Encoded({.column = {"x"}}, dense);
  const auto column = Unwrap(ParseSelect("x", schema))[0];
  EXPECT_EQ(Unwrap(column->Evaluate(*batch.flat, kept, {}, batch.encoded))->length(), 2);
  EXPECT_EQ(dense->decoded, 2);
}

}  // namespace
}  // namespace varlake::test
