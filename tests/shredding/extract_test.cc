#include <fmt/ranges.h>

#include <random>

#include "shredding/reading.h"
#include "support/assertions.h"
#include "support/files.h"
#include "varlake/shredding/unshred.h"
#include "varlake/variant.h"
#include "varlake/variant/ddl.h"

namespace varlake::test {
namespace {

ArrayPtr Shredded(const Texts& documents, const std::string& shredding) {
  return Unwrap(Shred(*Unwrap(ParseJson(*Binaries(documents))), shredding));
}

ArrayPtr Child(ArrayPtr array, const Texts& names) {
  for (const std::string& name : names) {
    array = static_cast<const arrow::StructArray&>(*array).GetFieldByName(name);
  }
  return array;
}

Result<ArrayPtr> Extract(const ArrayPtr& column, const std::string& path, const std::string& type,
                         CastMode mode, const RowSelection& rows,
                         const UnshredOptions& options = {}) {
  return ExtractPath(column, Unwrap(ParseJsonPath(path)), Unwrap(ParseType(type)), mode, rows,
                     options);
}

std::string RandomDocument(std::mt19937& random, int depth) {
  static const Texts scalars = {
      "null", "true", "0",     "-7",       "300",    "3000000000", "9007199254740993",
      "1.25", "0.07", "1e300", R"("450")", R"("é")", R"("")"};
  const uint32_t kind = random() % 8;
  if (depth == 0 || kind < 2) return scalars[random() % scalars.size()];
  Texts members;
  for (const char* name : {"a", "b", "c"}) {
    if (random() % 4 == 0) continue;
    const std::string member = RandomDocument(random, random() % depth);
    members.push_back(kind == 2 ? member : fmt::format(R"("{}":{})", name, member));
  }
  return kind == 2 ? fmt::format("[{}]", fmt::join(members, ","))
                   : fmt::format("{{{}}}", fmt::join(members, ","));
}

TEST(ExtractPath, NeverDependsOnTheLayout) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  Texts documents;
  for (int i = 0; i < 150; ++i)
    documents.push_back(i % 11 == 0 ? kSqlNull : RandomDocument(random, 3));
  const ArrayPtr plain = Shredded(documents, "off")->Slice(3);
  const RowSelection all = RowSelection::All(plain->length());
  std::vector<int32_t> some;
  for (int32_t row = 1; row < plain->length(); row += 3) some.push_back(row);

  for (const char* shredding :
       {"auto", "a bigint, b string", "a int, b double", "a tinyint, b boolean",
        "a struct<a: bigint, b: string>, b array<bigint>",
        "a array<struct<b: string>>, b variant"}) {
    const ArrayPtr shredded = Shredded(documents, shredding)->Slice(3);
    for (const char* path :
         {"$", "$.a", "$.b", "$.c", "$.a.a", "$.a.c", "$.b[1]", "$.a[0].b", "$[0]"}) {
      for (const char* type : {"variant", "bigint", "int", "double", "string", "boolean",
                               "struct<a: struct<b: string, c: int>, c: string>",
                               "array<struct<b: string>>", "map<string, struct<a: int>>"}) {
        SCOPED_TRACE(fmt::format("{} as {} from {}", path, type, shredding));
        for (const RowSelection& rows : {all, all.Narrow(some)}) {
          const ArrayPtr expected = Unwrap(Extract(plain, path, type, CastMode::kTry, rows));
          const ArrayPtr actual = Unwrap(Extract(shredded, path, type, CastMode::kTry, rows,
                                                 rows.is_all() ? kParquet : kSpark));
          EXPECT_EQ(TextsOf(*actual), TextsOf(*expected));
          EXPECT_EQ(*actual->type(), *expected->type());
        }
        EXPECT_EQ(ErrorOf(Extract(shredded, path, type, CastMode::kStrict, all)),
                  ErrorOf(Extract(plain, path, type, CastMode::kStrict, all)));
      }
    }
  }
}

TEST(ExtractPath, ShortcutsAgreeWithTheCasterAtTheirLimits) {
  const std::string decimals =
      R"(["0.07", "-0.29", "90071992547409.92", "90071992547409.93", null])";
  const arrow::ArrayVector columns = {
      FromJson(arrow::int8(), "[-128, 127, null]"),
      FromJson(arrow::int16(), "[-32768, 32767, null]"),
      FromJson(arrow::int32(), "[-2147483648, 2147483647, null]"),
      FromJson(arrow::int64(), "[2147483647, 2147483648, -2147483649, 9007199254740993, null]"),
      FromJson(arrow::float32(), "[0.1, -0.0, Inf, null]"),
      FromJson(arrow::decimal32(9, 2), R"(["0.07", "-9999999.99", null])"),
      FromJson(arrow::decimal64(18, 2), decimals),
      FromJson(arrow::decimal128(18, 2), decimals),
      FromJson(arrow::decimal128(38, 23), R"(["0.00000000000000000000007", null])"),
      FromJson(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), "[1, null]"),
      FromJson(arrow::timestamp(arrow::TimeUnit::MICRO), "[1, null]"),
      FromJson(arrow::dictionary(arrow::int32(), arrow::utf8()), R"(["1", null, "é"])"),
      FromJson(arrow::large_utf8(), R"(["1", null])"),
      FromJson(arrow::utf8_view(), R"(["1", null])"),
      Unwrap(Binaries({"é", "\xC3", "\xA9", kSqlNull})->View(arrow::utf8()))};
  for (const ArrayPtr& typed : columns) {
    const RowSelection rows = RowSelection::All(typed->length());
    const ArrayPtr column = StructOf({"metadata", "typed_value"},
                                     {Binaries(Texts(typed->length(), FromHex("010000"))), typed});
    const ArrayPtr whole = Unwrap(Unshred(*column));
    for (const char* type :
         {"int", "bigint", "double", "decimal(18,2)", "string", "binary", "timestamp"}) {
      for (const CastMode mode : {CastMode::kStrict, CastMode::kTry, CastMode::kLossless}) {
        SCOPED_TRACE(fmt::format("{} as {}", typed->type()->ToString(), type));
        EXPECT_EQ(Outcome(Extract(column, "$", type, mode, rows)),
                  Outcome(Extract(whole, "$", type, mode, rows)));
      }
    }
  }
}

TEST(ExtractPath, SharesATypedColumnAndMasksItByItsAncestors) {
  const Texts documents = {R"({"o":{"s":"w"}})", R"({"o":{"s":"x"}})", R"({"o":{"s":"y"}})",
                           R"({"o":{"s":null}})", R"({"o":1})"};
  const ArrayPtr column = Hide(Shredded(documents, "o struct<s: string>"), {2})->Slice(1);
  const ArrayPtr typed = Child(column, {"typed_value", "o", "typed_value", "s", "typed_value"});
  for (const UnshredOptions& options : {kParquet, kSpark}) {
    const ArrayPtr result = Unwrap(VariantGet(*column, "$.o.s", "string", options));
    EXPECT_EQ(TextsOf(*result), (Texts{"x", kSqlNull, kSqlNull, kSqlNull}));
    EXPECT_EQ(result->data()->buffers[1], typed->data()->buffers[1]);
    EXPECT_EQ(result->data()->buffers[2], typed->data()->buffers[2]);
  }
}

TEST(ExtractPath, NeedsOnlyTheColumnsOnThePath) {
  const ArrayPtr typed = StructOf({"typed_value"}, {FromJson(arrow::int64(), "[1, null]")});
  const ArrayPtr pruned = StructOf({"typed_value"}, {StructOf({"n"}, {typed})});
  for (const UnshredOptions& options : {kParquet, kSpark}) {
    for (const char* type : {"bigint", "string", "variant"}) {
      EXPECT_EQ(Outcome(VariantGet(*pruned, "$.n", type, options)), (Texts{"1", kSqlNull}));
      EXPECT_EQ(Outcome(VariantGet(*pruned, "$.other", type, options)), Texts(2, kSqlNull));
    }
  }
}

TEST(ExtractPath, ValidatesThePathAndItsSubtreeOnly) {
  const TypePtr type = Root(arrow::struct_(
      {{"a", Group(arrow::int64())}, {"b", Group(arrow::int64())}, {"c", Group(arrow::uint8())}}));
  // The root's residual has no bytes, and b holds an array whose element is cut short.
  const ArrayPtr column =
      FromJson(type, std::string("[[") + kAbc +
                         R"(, "", [[null, 1], ["\u0003\u0001\u0000\u0001\u0018", null], {}]]])");
  for (const UnshredOptions& options : {kParquet, kSpark}) {
    EXPECT_EQ(Outcome(VariantGet(*column, "$.a", "bigint", options)), Texts{"1"});
    EXPECT_EQ(Outcome(VariantGet(*column, "$.b[1]", "bigint", options)), Texts{kSqlNull});
    EXPECT_ERROR(TryVariantGet(*column, "$.b", "variant", options),
                 "row 0: $.b: [MALFORMED_VARIANT]");
    EXPECT_ERROR(TryVariantGet(*column, "$.c", "int", options), "$.c: [INVALID_VARIANT_SHREDDING");
    EXPECT_ERROR(TryVariantGet(*column, "$.d", "int", options), "row 0: $.d: [MALFORMED_VARIANT]");
  }
}

TEST(ExtractPath, ACastToAStructValidatesItsMembersOnly) {
  const TypePtr type =
      Root(arrow::struct_({{"a", Group(arrow::int64())}, {"b", Group(arrow::int64())}}));
  // The residual is {"a": true, "c": false}, though a is shredded, and b has no bytes.
  const ArrayPtr column = FromJson(
      type,
      std::string("[[") + kAbc +
          R"(, "\u0002\u0002\u0000\u0002\u0000\u0001\u0002\u0004\b", [[null, 1], ["", null]]]])");
  for (const UnshredOptions& options : {kParquet, kSpark}) {
    const ArrayPtr found = Unwrap(VariantGet(*column, "$", "struct<a: int, c: boolean>", options));
    EXPECT_EQ(TextsOf(*Child(found, {"a"})), Texts{"1"});
    EXPECT_EQ(TextsOf(*Child(found, {"c"})), Texts{"false"});
    for (const char* wider : {"struct<a: int, b: int>", "map<string, int>"}) {
      EXPECT_EQ(Outcome(VariantGet(*column, "$", wider, options)), Texts{kMalformed});
    }
  }
}

TEST(ExtractPath, CastsTheResidualBesideATypedColumn) {
  const ArrayPtr column = Shredded({R"({"n":1})", R"({"n":"450"})", R"({"n":"x"})"}, "n bigint");
  EXPECT_EQ(Outcome(TryVariantGet(*column, "$.n", "bigint")), (Texts{"1", "450", kSqlNull}));
  const RowSelection rows = RowSelection::All(3, 100);
  EXPECT_ERROR(Extract(column, "$.n", "bigint", CastMode::kStrict, rows),
               "row 102: $.n: [INVALID_VARIANT_CAST]");
  EXPECT_EQ(Outcome(Extract(column, "$.n", "bigint", CastMode::kStrict, rows.Narrow({1}))),
            Texts{"450"});
}

TEST(ExtractPath, GivesAVariantADictionaryOfItsOwnKeys) {
  for (const char* shredding : {"off", "o struct<k: string>", "other int"}) {
    const ArrayPtr column = Shredded({R"({"other":1,"o":{"k":"r"}})"}, shredding);
    EXPECT_EQ(HexOf(*Unwrap(VariantGet(*column, "$.o")), 0), "010100016b 02010000020572");
    EXPECT_EQ(HexOf(*Unwrap(VariantGet(*column, "$")), 0), HexOf(*Unwrap(Unshred(*column)), 0));
  }
}

TEST(ExtractPath, FindsKeysInEitherSortOrder) {
  Texts keys = {"Ａ", "😀"};
  for (int i = 0; i < 30; ++i) keys.push_back(fmt::format("k{:02}", i));
  Texts fields;
  for (const std::string& key : keys) fields.push_back(fmt::format(R"("{0}":"{0}")", key));
  const ArrayPtr json = Binaries({fmt::format("{{{}}}", fmt::join(fields, ","))});
  for (const KeyOrder order : {KeyOrder::kUtf8, KeyOrder::kUtf16}) {
    const auto whole = Unwrap(ParseJson(*json, {.key_order = order}));
    for (const char* shredding : {"off", "auto", "k07 string"}) {
      const ArrayPtr column = Unwrap(Shred(*whole, shredding));
      for (const std::string& key : keys) {
        EXPECT_EQ(Outcome(VariantGet(*column, "$." + key, "string")), Texts{key});
      }
    }
  }
}

}  // namespace
}  // namespace varlake::test
