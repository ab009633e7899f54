#include <arrow/api.h>

#include "crafted.h"
#include "support/assertions.h"
#include "support/files.h"
#include "varlake/expr/json_rows.h"
#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/reader.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex::crafted {
namespace {

using test::Unwrap;

TEST(CraftedFile, IsRefusedWithItsCause) {
  const DType i8 = DType::Primitive(PType::kI8);
  const Layout one = Flat(1, Numbers({1}));
  DType pair = TypeOf(arrow::struct_({{"a", arrow::int8()}})).WithNullable(false);
  DType unnamed = pair;
  unnamed.names.clear();
  DType date = TypeOf(arrow::date32());
  date.extension_metadata = "\2";
  DType foreign = date;
  foreign.extension_id = "acme.point";
  const std::string good = FileOf(i8, one);
  ASSERT_OK(ReadColumn(good));
  const std::pair<std::string, std::string> cases[] = {
      {"VTXF", "too short"},
      {good.substr(0, good.size() - 1), "cut short"},
      {"PAR1" + good.substr(4), "does not begin"},
      {good.substr(0, good.size() - 8) + "\2" + good.substr(good.size() - 7), "version 2"},
      {"VTXF" + good.substr(good.size() - 100), "outside the file"},
      {FileOf(i8, {"vortex.list", 1}), "layout 'vortex.list' is not supported"},
      {FileOf(foreign, one), "extension type 'acme.point' is not supported"},
      {FileOf(date, one), "of a vortex.date is wrong"},
      {FileOf(unnamed, one), "0 names for 1 fields"},
      {FileOf({.kind = DType::Kind::kDecimal, .precision = 77}, one), "no decimal(77, 0)"},
      {FileOf(i8, {"vortex.chunked", 3, {one, one}}), "do not add up"},
      {FileOf(pair, {"vortex.struct", 2, {one}}), "1 rows where 2 belong"},
      {FileOf(pair, {"vortex.struct", 1, {one, one}}), "2 children where 1 belong"},
      {FileOf(i8, Flat(UINT64_MAX, Constant(SignedValue(1)))), "cannot be right"},
      {FileOf(i8, Flat(1, Constant(NullValue()))), "holds a value of type null"},
      {FileOf(i8, Flat(1, With(Numbers({1}), Bools("0")))), "not nullable has a validity"},
  };
  for (const auto& [bytes, error] : cases) EXPECT_ERROR(ReadColumn(bytes), error);
}

TEST(CraftedFile, GivesTheColumnsThatItUnderstands) {
  const DType root = TypeOf(arrow::struct_({{"a", arrow::int8()}, {"b", arrow::int8()}}));
  const VortexFile file = Unwrap(Open(FileOf(
      root,
      {"vortex.struct", 2, {Flat(2, Bools("01")), Flat(2, Numbers({1, 2})), {"acme.new", 2}}})));
  EXPECT_EQ(Unwrap(Unwrap(file.Column(0))->Flatten())->ToString(), "[\n  null,\n  2\n]");
  EXPECT_ERROR(file.Column(1), "acme.new");
  EXPECT_ERROR(file.Column(2), "no column 2");
  EXPECT_ERROR(file.Column(0, 1, 2), "not among its 2");
  EXPECT_ERROR(file.Take(std::vector<int64_t>{2}), "not among its 2");
}

TEST(CraftedFile, HasColumnsInAnyEncodingOfItsRoot) {
  const DType root = TypeOf(arrow::struct_({{"a", arrow::int8()}})).WithNullable(false);
  const Layout plain = Flat(1, {"vortex.struct", "", {}, {Numbers({1})}});
  const Layout constant = Flat(1, Constant(ListValue({SignedValue(2)})));
  const Layout dictionary = {"vortex.dict", 1, {plain, Flat(1, Numbers({0}))}};
  const auto values =
      Unwrap(ReadColumn(FileOf(root, {"vortex.chunked", 3, {plain, constant, dictionary}})));
  EXPECT_EQ(values->ToString(), "[\n  1,\n  2,\n  1\n]");
}

TEST(CraftedFile, KeepsAHugeSparseColumnSmall) {
  constexpr int64_t kRows = int64_t{1} << 40;
  const LazyArrayPtr column =
      Unwrap(Unwrap(Open(FileOf(TypeOf(arrow::utf8()),
                                Flat(kRows, Sparse(TextValue("x"), {1}, Strings({"b"}))))))
                 .Column(0));
  EXPECT_EQ(column->encoding(), LazyArray::Encoding::kSparse);
  const auto matches =
      Unwrap(column->Compare(LazyArray::Comparison::kEqual, arrow::MakeScalar("x")));
  EXPECT_EQ(Unwrap(matches->CountTrue()), kRows - 1);
}

TEST(CraftedFile, FetchesAColumnOfManyChunksOnlyWhereItIsUsed) {
  constexpr int64_t kChunks = 1000;
  constexpr int64_t kChunkRows = 100'000;
  std::vector<Layout> chunks(kChunks,
                             Flat(kChunkRows, Sparse(TextValue("x"), {1}, Strings({"bb"}))));
  chunks[0] = Flat(kChunkRows, {"acme.new"});
  const VortexFile file =
      Unwrap(Open(FileOf(TypeOf(arrow::utf8()), {"vortex.chunked", kChunks * kChunkRows, chunks})));
  EXPECT_ERROR(Unwrap(file.Column(0))->At(7), "column 'value': the Vortex encoding 'acme.new'");

  // Row 0 is the first patch.
  const LazyArrayPtr column = Unwrap(file.Column(0, kChunkRows + 1, 998 * kChunkRows + 1));
  const LazyArrayPtr patched =
      Unwrap(column->Compare(LazyArray::Comparison::kLess, arrow::MakeScalar("x")));
  EXPECT_EQ(Unwrap(patched->CountTrue()), 999);
  EXPECT_THAT(Unwrap(patched->TrueRows(1, 2 * kChunkRows)),
              testing::ElementsAre(kChunkRows, 2 * kChunkRows));
  const auto text = [](const Result<LazyArray::ArrayPtr>& rows) {
    std::string joined;
    for (const auto row : static_cast<const arrow::StringArray&>(*Unwrap(rows))) joined += *row;
    return joined;
  };
  EXPECT_EQ(text(Unwrap(column->Filter(*patched))->Flatten()), std::string(1998, 'b'));
  EXPECT_EQ(text(column->Flatten(kChunkRows - 2, 4)), "xxbbx");
  EXPECT_EQ(text(column->Take(std::vector<int64_t>{5 * kChunkRows, 1, 0, 1})), "bbxbbx");
  EXPECT_EQ(Unwrap(column->Slice(1, 10))->encoding(), LazyArray::Encoding::kConstant);
  std::vector<int64_t> lengths(4);
  ASSERT_OK(Unwrap(column->Slice(kChunkRows - 2, 9))->ReadLengths(0, lengths));
  EXPECT_THAT(lengths, testing::ElementsAre(1, 1, 2, 1));
}

/// In hexadecimal.
std::vector<std::string> ValuesOf(const std::shared_ptr<arrow::Array>& variants) {
  const auto values = static_cast<const arrow::StructArray&>(*variants).GetFieldByName("value");
  std::vector<std::string> hex;
  for (const auto value : static_cast<const arrow::BinaryArray&>(*values))
    hex.push_back(test::ToHex(*value));
  return hex;
}

TEST(CraftedVariant, MayBeATypedConstantBesideBytes) {
  const std::string no_keys("\1\0\0", 3);
  const Node bytes = {
      "vortex.parquet.variant", Fields({{1, 1}}), {}, {Strings({no_keys}), Strings({"\4"})}};
  const Node typed =
      Constant(Field(kVariantArm, Field(1, DTypeToProto(DType::Primitive(PType::kI32))) +
                                      Field(2, SignedValue(5))));
  const auto rows = Unwrap(ReadColumn(
      FileOf(DType::Of(DType::Kind::kVariant), Flat(2, Chunked({0, 1, 2}, {bytes, typed})))));
  EXPECT_THAT(ValuesOf(rows), testing::ElementsAre("04", "0c05"));
}

TEST(CraftedVariant, MayHaveAConstantWithKeysOfItsOwnInItsTree) {
  const DType variant = DType::Of(DType::Kind::kVariant, true);
  const auto typed = [](const std::shared_ptr<arrow::DataType>& type, const std::string& value) {
    return Field(kVariantArm, Field(1, DTypeToProto(TypeOf(type))) + Field(2, value));
  };
  const auto tree = [&](const std::string& name) {
    DType fields = DType::Of(DType::Kind::kStruct, true);
    fields.names = {name};
    fields.children = {variant};
    return Field(1, DTypeToProto(fields));
  };
  const auto shredded = [&](const std::string& name, const Node& core, const Node& field) {
    return Node{"vortex.variant", tree(name), {}, {core, {"vortex.struct", "", {}, {field}}}};
  };
  const auto core = [](const Node& values) {
    // The rows have the keys "z" and "a", in either order.
    const Node keys = Strings({std::string("\1\2\0\1\2za", 7), std::string("\1\2\0\1\2az", 7)});
    return Node{"vortex.parquet.variant", Fields({{1, 1}, {3, 1}}), {}, {keys, values}};
  };
  const Node z_is_true =
      core(Strings({std::string("\2\1\0\0\1\4", 6), std::string("\2\1\1\0\1\4", 6)}));
  const std::string five = typed(arrow::int8(), SignedValue(5));
  const std::string object = typed(arrow::struct_({{"k", arrow::utf8()}, {"z", arrow::int8()}}),
                                   ListValue({TextValue("t"), NullValue()}));
  const std::string as_json = R"({"k":"t","z":null})";
  const struct {
    Node field;
    std::array<std::string, 2> rows;
  } cases[] = {
      {Constant(five), {"5", "5"}},
      {Constant(object), {as_json, as_json}},
      {Sparse(object, {0}, Constant(five)), {"5", as_json}},
      {Chunked({0, 1, 2}, {Constant(object), Constant(five)}), {as_json, "5"}},
      {shredded("z", core(Constant(NullValue())), Constant(object)),
       {R"({"z":)" + as_json + "}", R"({"z":)" + as_json + "}"}},
  };
  for (const auto& [field, expected] : cases) {
    const auto rows = Unwrap(ReadColumn(FileOf(variant, Flat(2, shredded("a", z_is_true, field)))));
    const Cells cells = Unwrap(Cells::Make(*ArrowField("", variant), rows));
    for (int row = 0; row < 2; ++row) {
      ByteBuffer json;
      ASSERT_OK(WriteCellText(json, cells, row));
      EXPECT_EQ(json.view(), R"({"a":)" + expected[row] + R"(,"z":true})");
    }
  }
  const Node twice = shredded("a", shredded("z", z_is_true, Constant(five)), Constant(five));
  EXPECT_ERROR(ReadColumn(FileOf(variant, Flat(2, twice))), "its core are shredded");
}

/// Opens files as a scan does.
class CraftedRowGroups : public testing::Test {
 protected:
  std::vector<RowGroupPtr> GroupsOf(const DType& root, const Layout& layout) {
    const std::string bytes = FileOf(root, layout);
    test::WriteWholeFile(folder_ / "f", bytes);
    const FileRange range{LocalStorage(), folder_ / "f", 0, std::ssize(bytes)};
    return Unwrap(OpenVortex(range, std::make_shared<ReadMeter>())).row_groups;
  }

  static std::string Describe(const ValueRange& range) {
    const auto text = [](const auto& bound) { return bound != nullptr ? bound->ToString() : "?"; };
    if (range.all_null) return "all null";
    return text(range.min) + " to " + text(range.max) + (range.none_null ? "" : ", or null");
  }

 private:
  test::TempDir folder_;
};

Node Struct(std::vector<Node> fields) { return {"vortex.struct", "", {}, std::move(fields)}; }

std::string Aggregates(const std::vector<std::string>& ids) {
  std::string metadata = "\1" + Fields({{1, 2}});
  for (const std::string& id : ids) metadata += Field(2, Field(1, "vortex." + id));
  return metadata;
}

TEST_F(CraftedRowGroups, KnowTheirZones) {
  const Layout data = Flat(7, With(Numbers({1, 2, 0, 0, 0, 9, 4}), Bools("1100011")));
  // The last zone's maximum was not noted.
  const Node max = With(Numbers({2, 0, 9, 0}), Bools("1010"));
  const Node min = With(Numbers({1, 0, 9, 4}), Bools("1011"));
  const Node nulls = Numbers<uint64_t>({0, 2, 1, 0});
  const Node exact = Bools("0000");
  const std::string known = Aggregates({"max", "min", "nan_count", "null_count"});
  const Layout table = Flat(4, Struct({max, min, nulls}));
  for (const Layout& layout : {Layout{"vortex.zoned", 7, {data, table}, known},
                               Layout{"vortex.stats",
                                      7,
                                      {data, Flat(4, Struct({max, exact, min, exact, nulls}))},
                                      Bytes<uint32_t>({2}) + Bytes<uint8_t>({0b1011000, 1})}}) {
    const RowGroupPtr rows = GroupsOf(TypeOf(arrow::int8()), layout)[0];
    const auto part = [&](int64_t offset, int64_t length) {
      return Describe(rows->StatisticsOfPart(offset, length)->RangeOf({{"value"}}));
    };
    EXPECT_EQ(part(1, 1), "1 to 2");
    EXPECT_EQ(part(2, 2), "all null");
    EXPECT_EQ(part(1, 4), "1 to 9, or null");
    EXPECT_EQ(part(6, 1), "4 to ?");
    EXPECT_EQ(Describe(rows->RangeOf({{"value"}})), "1 to ?, or null");
    EXPECT_EQ(Describe(rows->RangeOf({{"other"}})), "all null");
  }
  for (const Layout& useless :
       {Layout{"vortex.zoned", 7, {data, table}, Aggregates({"max", "min", "acme"})},
        Layout{"vortex.zoned", 7, {data, table}, Aggregates({"max", "min"})},
        Layout{"vortex.zoned",
               7,
               {data, Flat(1, Struct({Numbers({0}), Numbers({0})}))},
               Aggregates({"max", "min"})}}) {
    const RowGroupPtr rows = GroupsOf(TypeOf(arrow::int8()), useless)[0];
    EXPECT_EQ(Describe(rows->RangeOf({{"value"}})), "? to ?, or null");
    EXPECT_OK(ReadColumn(FileOf(TypeOf(arrow::int8()), useless)));
  }
}

TEST_F(CraftedRowGroups, EndWhereVariantsAreShreddedOtherwise) {
  const auto shredded = [](const std::shared_ptr<arrow::DataType>& type, const Node& values) {
    const Node core = {"vortex.parquet.variant",
                       Fields({{1, 1}, {3, 1}}),
                       {},
                       {Strings({std::string("\1\1\0\1a", 5)}), Constant(NullValue())}};
    const std::string tree = DTypeToProto(TypeOf(arrow::struct_({{"a", type}})));
    return Flat(1, {"vortex.variant", Field(1, tree), {}, {core, Struct({values})}});
  };
  const DType root = DType::Of(DType::Kind::kVariant);
  const Layout layout = {
      "vortex.chunked",
      2,
      {shredded(arrow::int8(), Numbers({7})), shredded(arrow::utf8(), Strings({"x"}))}};
  const ColumnUse path = {{"value"}, {"a"}};
  std::vector<std::string> typed;
  for (const RowGroupPtr& rows : GroupsOf(root, layout)) {
    const StoredBatch batch = Unwrap(Unwrap(rows->ReadEncoded({&path, 1}, 100))->Next());
    ASSERT_EQ(batch.encoded[0].use, path);
    typed.push_back(Unwrap(batch.encoded[0].values->At(0))->ToString());
    EXPECT_EQ(Describe(rows->RangeOf({{"value"}, {"b"}})), "all null");
  }
  EXPECT_THAT(typed, testing::ElementsAre("7", "x"));
  EXPECT_THAT(ValuesOf(Unwrap(ReadColumn(FileOf(root, layout)))),
              testing::ElementsAre("02010000020c07", "02010000020578"));
}

}  // namespace
}  // namespace varlake::vortex::crafted
