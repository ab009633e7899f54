#include <fmt/format.h>

#include <random>

#include "arrays.h"

namespace varlake::test {
namespace {

using arrow::Buffer;
using Numbers = std::vector<int64_t>;

class TextType : public testing::TestWithParam<TypePtr> {
 protected:
  const TypePtr& type() const { return GetParam(); }
  bool is_text() const { return type()->name().find("utf8") != std::string::npos; }

  lazy::Made VarBinary(std::string_view offsets, std::string bytes, int64_t length) const {
    return lazy::VarBinary(type(), Lazy(arrow::int32(), offsets),
                           Buffer::FromString(std::move(bytes)), nullptr, length);
  }

  /// Code 0 is "a", 1 is "é" and 2 is "eight!!!".
  lazy::Made Fsst(std::string codes, const Numbers& offsets, const Numbers& lengths,
                  LazyArrayPtr validity = nullptr) const {
    return lazy::Fsst(type(), {.symbols = Buffer::FromString("a_______\xC3\xA9______eight!!!"),
                               .symbol_lengths = Buffer::FromString("\1\2\10"),
                               .codes = Buffer::FromString(std::move(codes)),
                               .code_offsets = Lazy(Integers(arrow::int32(), offsets)),
                               .lengths = Lazy(Integers(arrow::int32(), lengths)),
                               .validity = std::move(validity)});
  }

  lazy::Made SparseX(std::string_view indices, const lazy::Made& values, uint64_t offset,
                     int64_t length) const {
    ARROW_RETURN_NOT_OK(values.status());
    return lazy::Sparse(type(), ScalarOf(type(), R"("x")"),
                        {Lazy(arrow::uint64(), indices), *values, offset}, length);
  }
};

INSTANTIATE_TEST_SUITE_P(, TextType,
                         testing::Values(arrow::utf8(), arrow::binary(), arrow::large_utf8(),
                                         arrow::large_binary(), arrow::utf8_view(),
                                         arrow::binary_view()),
                         [](const auto& type) { return type.param->name(); });

TEST_P(TextType, VarBinary) {
  ExpectConforms(
      lazy::VarBinary(type(), Lazy(arrow::uint8(), "[2, 3, 3, 4, 16, 29, 31]"),
                      Buffer::FromString("..a\xFFtwelve bytesthirteen byte\xC3\xA9"),
                      Lazy(arrow::boolean(), "[true, true, false, true, true, true]"), 6),
      Flat(type(), R"(["a", "", null, "twelve bytes", "thirteen byte", "\u00e9"])"));
  // Together the two halves are a character.
  if (is_text()) ExpectDamaged(VarBinary("[0, 1, 2]", "\xC3\xA9", 2), 1, "not UTF-8");
}

TEST_P(TextType, Views) {
  const char* rows = R"(["", "twelve bytes", null, "thirteen byte", "\u00e9"])";
  const auto source = Flat(arrow::binary_view(), rows)->data();
  const auto changed = [&](int64_t at, char byte) {
    std::string views = source->buffers[1]->ToString();
    views[at] = byte;
    return lazy::Views(type(), Buffer::FromString(views), {source->buffers[2]},
                       Lazy(arrow::boolean(), "[true, true, false, true, true]"), 5);
  };
  ExpectConforms(changed(2 * 16, 99), Flat(type(), rows));
  // The size, the prefix, the buffer and the offset.
  for (const int64_t part : {3, 4, 8, 15}) ExpectDamaged(changed(3 * 16 + part, 1), 3, "view 3");
  if (is_text()) ExpectDamaged(changed(4 * 16 + 5, 'a'), 4, "not UTF-8");
  EXPECT_ERROR(lazy::Views(type(), source->buffers[1], {}, nullptr, 6), "not the views of 6 rows");
}

TEST_P(TextType, Fsst) {
  const std::array<std::string, 5> stored = {{{'\0'}, "\1", "\2", "\xFFz", "\xFF\2"}};
  const std::array<std::string, 5> spelled = {"a", "\\u00e9", "eight!!!", "z", "\\u0002"};
  const std::array<int, 5> sizes = {1, 2, 8, 1, 1};
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  std::string codes = "skip";
  std::string json = "[null";
  // The first row is NULL, with codes and a length that mean nothing.
  Numbers offsets = {2, 4};
  Numbers lengths = {-5};
  for (int row = 1; row < 300; ++row) {
    json += ",\"";
    lengths.push_back(0);
    for (size_t left = row == 200 ? 5000 : random() % 20; left > 0; --left) {
      const size_t piece = random() % (row % 2 == 0 ? 5 : 3);
      codes += stored[piece];
      json += spelled[piece];
      lengths.back() += sizes[piece];
    }
    json += '"';
    offsets.push_back(std::ssize(codes));
  }
  const auto validity = lazy::RunEndBool(Lazy(arrow::int16(), "[1, 300]"), false, 0, 300);
  ExpectConforms(Fsst(codes, offsets, lengths, Unwrap(validity)), Flat(type(), json + "]"));
}

TEST_P(TextType, FsstChecksEveryRow) {
  const std::string eights(20, '\2');
  ExpectDamaged(Fsst("\2\3" + eights, {0, 1, 2, 22}, {8, 1, 160}), 1, "code 3 is outside");
  // In all the lengths add up.
  ExpectDamaged(Fsst("\2\1\1", {0, 1, 2, 3}, {8, 3, 1}), 1, "length that is declared");
  ExpectDamaged(Fsst(eights + eights, {0, 40}, {1}), 0, "length that is declared");
  ExpectDamaged(Fsst("\2", {0, 1}, {INT32_MAX}), 0, "length that is declared");
  ExpectDamaged(Fsst("\2\2", {0, 1, 2}, {-8, 24}), 0, "length that is declared");
  // An escape must not take its byte from the next row.
  ExpectDamaged(Fsst("\1\xFF\2" + eights, {0, 2, 23}, {3, 160}), 0, "FSST codes");
  ExpectDamaged(Fsst("\1\1", {0, 3}, {4}), 0, "outside a payload of 2");
  if (is_text()) ExpectDamaged(Fsst("\xFF\xFF", {0, 2}, {1}), 0, "not UTF-8");
  const auto none = Lazy(arrow::int8(), "[]");
  EXPECT_ERROR(lazy::Fsst(type(), {.symbols = Buffer::FromString("12345678"),
                                   .symbol_lengths = Buffer::FromString("\11"),
                                   .lengths = none}),
               "a length of 9");
  EXPECT_ERROR(lazy::Fsst(type(), {.symbol_lengths = Buffer::FromString("\1"), .lengths = none}),
               "0 bytes of symbols and 1 lengths");
}

TEST_P(TextType, ARowWithoutAPatchIsTheFill) {
  const lazy::Patches patch = {Lazy(arrow::uint8(), "[1]"), Lazy(type(), R"(["b"])")};
  for (const std::string fill : {R"("x")", R"("")", "null"}) {
    ExpectConforms(lazy::Sparse(type(), ScalarOf(type(), fill), patch, 3),
                   Flat(type(), fmt::format(R"([{0}, "b", {0}])", fill)));
  }
  ExpectConforms(lazy::Sparse(type(), arrow::MakeNullScalar(arrow::null()), patch, 3),
                 Flat(type(), R"([null, "b", null])"));
}

TEST_P(TextType, AFillOfTheWrongTypeIsAnError) {
  const lazy::Patches patch = {Lazy(arrow::uint8(), "[1]"), Lazy(type(), R"(["b"])")};
  for (const auto& fill : {ScalarOf(arrow::int32(), "0"), ScalarOf(arrow::int32(), "null"),
                           ScalarOf(is_text() ? arrow::binary() : arrow::utf8(), R"("x")")}) {
    EXPECT_TRUE(lazy::Sparse(type(), fill, patch, 3).status().IsTypeError());
    EXPECT_TRUE(lazy::Sparse(type(), fill, {}, 0).status().IsTypeError());
    EXPECT_TRUE(lazy::Constant(type(), fill, 3).status().IsTypeError());
  }
  EXPECT_ERROR(SparseX("[1]", Lazy(arrow::int32(), "[1]"), 0, 3), "patch values are int32");
}

TEST_P(TextType, PatchValuesStayInTheirEncoding) {
  const ArrayPtr words = Flat(is_text() ? arrow::utf8_view() : arrow::binary_view(),
                              R"(["more than twelve bytes", null, "b"])");
  const auto plain = Lazy(words);
  const auto halves = {Unwrap(plain->Slice(0, 1)), Unwrap(plain->Slice(1, 2))};
  for (const auto& values : {lazy::Made(plain), lazy::Chunked(type(), halves),
                             lazy::Dictionary(Lazy(arrow::uint8(), "[0, 1, 2]"), plain)}) {
    const auto array = SparseX("[1, 2, 4]", values, 0, 5);
    ExpectConforms(array, Flat(type(), R"(["x", "more than twelve bytes", null, "x", "b"])"));
    std::array<LazyArray::Bytes, 5> rows;
    arrow::ArrayVector owners;
    ASSERT_OK(Unwrap(array)->ReadBytes(0, rows, owners));
    EXPECT_EQ(rows[1]->data(), words->data()->buffers[2]->data_as<char>());
    EXPECT_EQ(rows[0]->data(), rows[3]->data());
  }
}

TEST_P(TextType, EveryOffsetAndSliceAgree) {
  const auto values = Lazy(type(), R"(["a", null, "c"])");
  const ArrayPtr whole = Flat(type(), R"(["x", "a", null, "x", "x", "c", "x"])");
  for (const uint64_t start : {uint64_t{0}, UINT64_MAX - 7}) {
    const std::string indices = fmt::format("[{}, {}, {}]", start + 1, start + 2, start + 5);
    const auto all = Unwrap(SparseX(indices, values, start, 7));
    for (int64_t offset = 0; offset <= 7; ++offset) {
      for (int64_t length = 0; offset + length <= 7; ++length) {
        const ArrayPtr expected = whole->Slice(offset, length);
        const bool unpatched = expected->Equals(Pick(*whole, Numbers(length, 0)));
        for (const auto& array : {Unwrap(SparseX(indices, values, start + offset, length)),
                                  Unwrap(all->Slice(offset, length))}) {
          EXPECT_EQ(array->encoding(), unpatched ? Encoding::kConstant : Encoding::kSparse);
          EXPECT_TRUE(Unwrap(array->Flatten())->Equals(expected)) << offset << "+" << length;
          std::vector<LazyArray::Bytes> walked(length);
          arrow::ArrayVector owners;
          ASSERT_OK(array->ReadBytes(0, walked, owners));
          for (int64_t row = 0; row < length; ++row) {
            const auto value = Unwrap(array->At(row));
            EXPECT_TRUE(value->Equals(*Unwrap(expected->GetScalar(row))));
            EXPECT_EQ(walked[row].value_or("null"), value->ToString());
          }
        }
      }
    }
  }
  EXPECT_ERROR(SparseX("[0, 1, 2]", values, UINT64_MAX - 6, 7), "out of range");
  EXPECT_ERROR(SparseX("[0, 1, 2]", values, 0, -1), "out of range");
}

TEST_P(TextType, DamagedPatchesAreErrors) {
  const auto three = VarBinary("[0, 1, 2, 3]", "abc", 3);
  ExpectConforms(SparseX("[0, 2, 3]", three, 0, 5), Flat(type(), R"(["a", "x", "b", "c", "x"])"));
  // Also where the disorder lies outside the rows.
  for (const char* unsorted : {"[2, 0, 3]", "[0, 2, 2]", "[0, 99, 3]", "[0, 99, 98]"}) {
    ExpectDamaged(SparseX(unsorted, three, 0, 5), 0, "patch indices do not ascend");
  }
  ExpectDamaged(SparseX("[0, null, 3]", three, 0, 5), 0, "NULL among the patch indices");
  ExpectDamaged(SparseX("[0, 2]", three, 0, 5), 0, "3 patch values where 2");
  ExpectDamaged(lazy::Sparse(type(), ScalarOf(type(), "null"),
                             {Lazy(arrow::int8(), "[0, 1, -1]"), Unwrap(three)}, 300),
                0, "negative");
  for (const auto& [offsets, message] : {std::pair("[0, 2, 1, 3]", "offsets decrease"),
                                         {"[0, 1, 4, 4]", "outside a payload of 3"},
                                         {"[-2, -1, 2, 3]", "outside a payload of 3"},
                                         {"[0, 1, 2]", "3 offsets for 3 rows"},
                                         {"[]", "0 offsets for 3 rows"}}) {
    const auto array = SparseX("[0, 2, 3]", VarBinary(offsets, "abc", 3), 0, 5);
    ExpectDamaged(array, 2, message);
    if (!array.ok()) continue;
    Numbers lengths(5);
    EXPECT_ERROR((*array)->ReadLengths(0, lengths), message);
    EXPECT_EQ(Unwrap((*array)->At(1))->ToString(), "x");
  }
}

TEST_P(TextType, ADamagedEntryFailsOnlyTheRowsThatUseIt) {
  const auto entries = Unwrap(VarBinary("[0, 1, 2, 9]", "abc", 3));
  ExpectConforms(lazy::Dictionary(Lazy(arrow::uint8(), "[1, 0, null, 1]"), entries),
                 Flat(type(), R"(["b", "a", null, "b"])"));
  ExpectDamaged(lazy::Dictionary(Lazy(arrow::uint8(), "[1, 2, 0]"), entries), 1,
                "outside a payload");
}

}  // namespace
}  // namespace varlake::test
