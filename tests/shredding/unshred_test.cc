#include "varlake/shredding/unshred.h"

#include <arrow/extension/opaque.h>
#include <arrow/extension/uuid.h>

#include "shredding/reading.h"
#include "support/assertions.h"
#include "support/files.h"
#include "varlake/util/limits.h"
#include "varlake/variant.h"

namespace varlake::test {
namespace {

using arrow::int64;

/// One way to hold the bytes and the lists of a column.
struct Form {
  TypePtr bytes;
  TypePtr (*list)(TypePtr);

  TypePtr Group(const TypePtr& typed) const {
    return arrow::struct_({{"typed_value", typed}, {"value", bytes}});
  }
  TypePtr Root(const TypePtr& typed) const {
    return arrow::struct_({{"value", bytes}, {"typed_value", typed}, {"metadata", bytes}});
  }
};

std::vector<Form> AllForms() {
  std::vector<Form> forms;
  for (const TypePtr& bytes : {arrow::binary(), arrow::large_binary(), arrow::binary_view(),
                               arrow::dictionary(arrow::int32(), arrow::binary()),
                               arrow::dictionary(arrow::int8(), arrow::large_binary())}) {
    forms.push_back({bytes, [](TypePtr item) { return arrow::list(std::move(item)); }});
    forms.push_back({bytes, [](TypePtr item) { return arrow::large_list(std::move(item)); }});
    forms.push_back({bytes, [](TypePtr item) { return arrow::list_view(std::move(item)); }});
    forms.push_back({bytes, [](TypePtr item) { return arrow::large_list_view(std::move(item)); }});
  }
  return forms;
}

struct Rule {
  std::string name;
  TypePtr type;
  /// Without its metadata and braces.
  std::string row;
  std::string parquet;
  std::string spark;
};

std::vector<Rule> Rules(const Form& form) {
  const TypePtr scalar = form.Root(int64());
  const TypePtr list = form.Root(form.list(form.Group(int64())));
  const auto object_of = [&](const TypePtr& a) { return form.Root(arrow::struct_({{"a", a}})); };
  const TypePtr object = object_of(form.Group(int64()));
  const TypePtr residual_only = arrow::struct_({{"metadata", form.bytes}, {"value", form.bytes}});
  const TypePtr typed_only = arrow::struct_({{"metadata", form.bytes}, {"typed_value", int64()}});
  const TypePtr just_value = arrow::struct_({{"value", form.bytes}});
  const TypePtr just_typed = arrow::struct_({{"typed_value", int64()}});
  const TypePtr neither = arrow::struct_(arrow::FieldVector{});
  const std::string nine = R"("value": "\u000c\u0009")";
  const std::string null = R"("value": "\u0000")";
  const std::string a_nine = R"("value": "\u0002\u0001\u0000\u0000\u0002\u000c\u0009")";
  const std::string c_nine = R"("value": "\u0002\u0001\u0002\u0000\u0002\u000c\u0009")";
  const std::string a_seven = R"("typed_value": {"a": {"typed_value": 7}})";
  const auto in_a = [](const std::string& group) {
    return R"("typed_value": {"a": )" + group + "}";
  };
  const auto in_list = [](const std::string& group) { return R"("typed_value": [)" + group + "]"; };
  return {
      {"root missing", scalar, R"("value": null)", "null", kMalformed},
      {"root missing, residual only", residual_only, R"("value": null)", "null", kMalformed},
      {"root missing, typed only", typed_only, R"("typed_value": null)", "null", kMalformed},
      {"root null", scalar, null, "null", "null"},
      {"root residual only", residual_only, nine, "9", "9"},
      {"root typed only", typed_only, R"("typed_value": 7)", "7", "7"},
      {"root in both", scalar, nine + R"(, "typed_value": 7)", kMalformed, "7"},
      {"element missing", list, in_list(R"({"typed_value": 7}, {})"), "[7,null]", kMalformed},
      {"element group NULL", list, in_list("null"), "[null]", kMalformed},
      {"element null", list, in_list("{" + null + "}"), "[null]", "[null]"},
      {"element of neither", form.Root(form.list(neither)), in_list("{}"), "[null]", kMalformed},
      {"element of value", form.Root(form.list(just_value)), in_list("{" + nine + "}"), "[9]",
       "[9]"},
      {"list empty", list, in_list(""), "[]", "[]"},
      {"list inactive", list, nine, "9", "9"},
      {"list in both", list, nine + "," + in_list(""), kMalformed, "[]"},
      {"field missing", object, in_a("{}"), "{}", "{}"},
      {"field group NULL", object, in_a("null"), "{}", kMalformed},
      {"field null", object, in_a("{" + null + "}"), R"({"a":null})", R"({"a":null})"},
      {"field of neither", object_of(neither), in_a("{}"), "{}", "{}"},
      {"field of value", object_of(just_value), in_a("{" + nine + "}"), R"({"a":9})", R"({"a":9})"},
      {"field of typed", object_of(just_typed), a_seven, R"({"a":7})", R"({"a":7})"},
      {"field cut short", object, in_a(R"({"value": "\u0018\u0001"})"), kMalformed, kMalformed},
      {"object inactive", object, nine, "9", "9"},
      {"object partial", object, c_nine + "," + a_seven, R"({"a":7,"c":9})", R"({"a":7,"c":9})"},
      {"object beside a scalar", object, nine + "," + a_seven, kMalformed, kMalformed},
      {"field also in residual", object, a_nine + "," + a_seven, kMalformed, kMalformed},
      {"missing field in residual", object, a_nine + "," + in_a("{}"), kMalformed, kMalformed},
  };
}

TEST(Unshred, FollowsTheRulesInEveryArrayFormAndSlice) {
  for (const Form& form : AllForms()) {
    for (const Rule& rule : Rules(form)) {
      SCOPED_TRACE(rule.name + " in " + rule.type->ToString());
      // The neighbours have NULL metadata, so looking at one is an error.
      const ArrayPtr column = FromJson(
          rule.type,
          fmt::format(R"([{{{0}}}, null, {{"metadata": {1}, {0}}}, {{{0}}}])", rule.row, kAbc));
      for (const auto& [options, expected] :
           {std::pair(kParquet, rule.parquet), std::pair(kSpark, rule.spark)}) {
        const Texts with_null =
            expected == kMalformed ? Texts{expected} : Texts{kSqlNull, expected};
        EXPECT_EQ(Unshredded(column->Slice(2, 1), options), Texts{expected});
        EXPECT_EQ(Unshredded(column->Slice(1, 2), options), with_null);
        EXPECT_EQ(Outcome(UnshredRows(column, RowSelection::All(4).Narrow({1, 2}), options)),
                  with_null);
        EXPECT_EQ(Unshredded(Hide(column, {0, 2, 3}), options), Texts(4, kSqlNull));
        EXPECT_EQ(Unshredded(column->Slice(4, 0), options), Texts{});
        EXPECT_ERROR(Unshred(*column, options), "row 0: [MALFORMED_VARIANT] the metadata is NULL");
      }
    }
  }
}

TEST(Unshred, IgnoresGarbageBeneathAnInactiveTypedValue) {
  for (const Form& form : AllForms()) {
    const ArrayPtr list = FromJson(form.list(form.Group(int64())), R"([[null, {"value": ""}]])");
    const ArrayPtr object =
        FromJson(arrow::struct_({{"x", form.Group(int64())}, {"y", form.Group(int64())}}),
                 R"([[null, [1, ""]]])");
    for (const ArrayPtr& typed : {list, object}) {
      const ArrayPtr column =
          StructOf({"metadata", "value", "typed_value"},
                   {Binaries({FromHex("010000")}), Binaries({"\x05r"}), Hide(typed, {0})});
      EXPECT_EQ(Unshredded(column, kParquet), Texts{R"("r")"});
      EXPECT_EQ(Unshredded(column, kSpark), Texts{R"("r")"});
    }
  }
}

TEST(Unshred, ReadsListViewsThatOverlapInAnyOrder) {
  const ArrayPtr elements = FromJson(Group(int64()), "[[null, 1], [null, 2], null, [null, 3]]");
  const ArrayPtr lists = Unwrap(arrow::ListViewArray::FromArrays(
      *FromJson(arrow::int32(), "[3, 0, 1]"), *FromJson(arrow::int32(), "[1, 2, 1]"), *elements));
  const ArrayPtr column =
      StructOf({"metadata", "typed_value"}, {Binaries(Texts(3, FromHex("010000"))), lists});
  EXPECT_EQ(Unshredded(column, kSpark), (Texts{"[3]", "[1,2]", "[2]"}));
}

TEST(Unshred, TakesANullInADictionaryForNull) {
  const auto encoded = [](const ArrayPtr& dictionary, const char* indices) {
    return Unwrap(
        arrow::DictionaryArray::FromArrays(FromJson(arrow::int16(), indices), dictionary));
  };
  const ArrayPtr column = StructOf({"metadata", "value", "typed_value"},
                                   {encoded(Binaries({FromHex("010000")}), "[0, 0, 0]"),
                                    encoded(Binaries({kSqlNull, "\x05r"}), "[0, 1, 0]"),
                                    encoded(FromJson(int64(), "[null, 7]"), "[1, 0, null]")});
  EXPECT_EQ(Unshredded(column), (Texts{"7", R"("r")", "null"}));
}

TEST(Unshred, SharesTheBuffersOfAResidualOnlyColumn) {
  // The integer is wider than it needs to be, and the metadata has a key that is not used.
  const ArrayPtr metadata = Binaries({"bad", FromHex("0101000161"), kSqlNull});
  const ArrayPtr values = Binaries({"bad", FromHex("1401000000"), kSqlNull});
  const ArrayPtr column = Hide(StructOf({"value", "metadata"}, {values, metadata}), {2});
  for (const UnshredOptions& options : {kParquet, kSpark}) {
    const auto result = Unwrap(Unshred(*column->Slice(1), options));
    EXPECT_EQ(TextsOf(*result), (Texts{"1", kSqlNull}));
    EXPECT_EQ(HexOf(*result, 0), "0101000161 1401000000");
    EXPECT_EQ(result->field(0)->data()->buffers[2], metadata->data()->buffers[2]);
    EXPECT_EQ(result->field(1)->data()->buffers[2], values->data()->buffers[2]);
    EXPECT_ERROR(Unshred(*column, options), "row 0: [MALFORMED_VARIANT] the metadata has version");
  }
}

TEST(Unshred, EachOptionActsOnItsOwn) {
  const TypePtr type = Root(arrow::struct_({{"b", Group(int64())}, {"z", Group(int64())}}));
  const auto row = [&](const std::string& typed) {
    return FromJson(type, fmt::format("[[{}, null, {}]]", kAbc, typed));
  };
  const ArrayPtr missing = row("null");
  const ArrayPtr conflict = row(R"([["\u0000", 7], {}])");
  const ArrayPtr unlisted = row("[[null, 7], [null, 8]]");
  const ArrayPtr plain = row("[[null, 7], {}]");
  const std::string stored_bytes = "010300010203616263 0201010009180700000000000000";
  const struct {
    UnshredOptions options;
    std::string missing, conflict, unlisted, bytes;
  } cases[] = {
      {{}, "null", kMalformed, kMalformed, stored_bytes},
      {{.missing_value = MissingValuePolicy::kSpark},
       kMalformed,
       kMalformed,
       kMalformed,
       stored_bytes},
      {{.conflict = ConflictPolicy::kTypedValueWins},
       "null",
       R"({"b":7})",
       kMalformed,
       stored_bytes},
      {{.unlisted_name = UnlistedNamePolicy::kAccept},
       "null",
       kMalformed,
       R"({"b":7,"z":8})",
       stored_bytes},
      {{.bytes = RebuiltBytes::kSpark},
       "null",
       kMalformed,
       kMalformed,
       "0101000162 02010000020c07"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(Unshredded(missing, c.options), Texts{c.missing});
    EXPECT_EQ(Unshredded(conflict, c.options), Texts{c.conflict});
    EXPECT_EQ(Unshredded(unlisted, c.options), Texts{c.unlisted});
    EXPECT_EQ(HexOf(*Unwrap(Unshred(*plain, c.options)), 0), c.bytes);
  }
}

TEST(Unshred, LeavesScalarsOfAResidualWideAsSparkDoes) {
  // Spark 4.1.3 gives each of these back unchanged.
  for (const std::string hex : {"180100000000000000", "400100000061", "03010009180100000000000000",
                                "28010f000000000000000000000000000000"}) {
    const ArrayPtr column = StructOf({"metadata", "value", "typed_value"},
                                     {Binaries({FromHex("010000")}), Binaries({FromHex(hex)}),
                                      FromJson(arrow::boolean(), "[null]")});
    EXPECT_EQ(HexOf(*Unwrap(Unshred(*column, kSpark)), 0), "010000 " + hex);
  }
}

ArrayPtr TypedOnly(const ArrayPtr& typed) {
  return StructOf({"metadata", "typed_value"},
                  {Binaries(Texts(typed->length(), FromHex("010000"))), typed});
}

TEST(Unshred, ReadsEveryTypeOfColumn) {
  const std::string uuid = R"("0123456789abcdef")";
  const struct {
    TypePtr type;
    std::string json, hex;
  } cases[] = {
      {arrow::boolean(), "true", "04"},
      {arrow::int16(), "-2", "10feff"},
      {arrow::decimal32(3, 1), R"("-0.1")", "2001ffffffff"},
      {arrow::decimal64(9, 1), R"("-0.1")", "2001ffffffff"},
      {arrow::decimal64(10, 1), R"("0.1")", "24010100000000000000"},
      {arrow::decimal128(18, 1), R"("0.1")", "24010100000000000000"},
      {arrow::decimal128(19, 0), R"("1")", "280001" + std::string(30, '0')},
      {arrow::timestamp(arrow::TimeUnit::NANO, "+01:00"), "1", "480100000000000000"},
      {arrow::utf8_view(), R"("r")", "0572"},
      {arrow::large_utf8(), R"("r")", "0572"},
      {arrow::dictionary(arrow::int32(), arrow::utf8()), R"("r")", "0572"},
      {arrow::binary_view(), R"("r")", "3c0100000072"},
      {arrow::fixed_size_binary(16), uuid, "50" + ToHex("0123456789abcdef")},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.type->ToString());
    const ArrayPtr typed = FromJson(c.type, "[null, " + c.json + "]")->Slice(1);
    EXPECT_EQ(HexOf(*Unwrap(Unshred(*TypedOnly(typed))), 0), "010000 " + c.hex);
  }
  const ArrayPtr uuids = arrow::ExtensionType::WrapArray(
      arrow::extension::uuid(), FromJson(arrow::fixed_size_binary(16), "[" + uuid + "]"));
  EXPECT_EQ(Unshredded(TypedOnly(uuids)), Texts{R"("30313233-3435-3637-3839-616263646566")"});

  const TypePtr time = arrow::time64(arrow::TimeUnit::MICRO);
  EXPECT_EQ(Unshredded(TypedOnly(FromJson(time, "[10010]"))), Texts{R"("00:00:00.01001")"});
}

TEST(Unshred, RejectsColumnsThatTheSpecificationLacks) {
  const TypePtr twice = arrow::struct_({{"a", Group(int64())}, {"a", Group(int64())}});
  for (const TypePtr& type :
       {arrow::uint8(), arrow::float16(), arrow::date64(), arrow::fixed_size_binary(4),
        arrow::decimal256(40, 0), arrow::decimal128(5, -1), arrow::time64(arrow::TimeUnit::NANO),
        arrow::timestamp(arrow::TimeUnit::MILLI), arrow::map(arrow::utf8(), Group(int64())),
        arrow::list(int64()), arrow::list(arrow::struct_({{"other", int64()}})),
        arrow::list(arrow::struct_({{"value", int64()}})), twice}) {
    SCOPED_TRACE(type->ToString());
    EXPECT_ERROR(Unshred(*TypedOnly(Unwrap(arrow::MakeArrayOfNull(type, 1)))),
                 "INVALID_VARIANT_SHREDDING_SCHEMA");
  }
  EXPECT_ERROR(Unshred(*FromJson(int64(), "[1]")), "must be a struct");
  EXPECT_ERROR(Unshred(*FromJson(Group(int64()), "[{}]")), "no metadata column");
}

TEST(Unshred, RejectsADecimalBeyondItsColumnsPrecision) {
  const ArrayPtr wide = FromJson(arrow::decimal128(20, 0), R"(["12345678901"])");
  const ArrayPtr column = TypedOnly(Unwrap(wide->View(arrow::decimal128(9, 0))));
  EXPECT_ERROR(Unshred(*column), "more than the 9 digits");
  EXPECT_ERROR(VariantGet(*column, "$", "decimal(9,0)"), "more than the 9 digits");
}

TEST(Unshred, BoundsTheDepth) {
  ArrayPtr typed = FromJson(int64(), "[1]");
  const auto nest = [&] {
    typed = Unwrap(arrow::ListArray::FromArrays(*FromJson(arrow::int32(), "[0, 1]"),
                                                *StructOf({"typed_value"}, {typed})));
  };
  for (int depth = 0; depth < kMaxDepth; ++depth) nest();
  EXPECT_EQ(Unshredded(TypedOnly(typed)),
            Texts{std::string(kMaxDepth, '[') + "1" + std::string(kMaxDepth, ']')});
  nest();
  EXPECT_ERROR(Unshred(*TypedOnly(typed)), "deeper than 1000");
}

TEST(Unshred, ErrorsNameRowAndPath) {
  const ArrayPtr column =
      FromJson(Root(arrow::struct_({{"a", Group(arrow::list(Group(int64())))}})),
               fmt::format("[null, [{}, null, [[null, [[null, 1], [null, null]]]]]]", kAbc));
  EXPECT_ERROR(UnshredRows(column, RowSelection::All(2, 100), kSpark),
               "row 101: $.a[1]: [MALFORMED_VARIANT] value and typed_value are both null");
}

void ExpectComesBackWhole(const Texts& documents, const std::string& shredding) {
  SCOPED_TRACE(shredding);
  const auto whole = Unwrap(ParseJson(*Binaries(documents)));
  const ArrayPtr column = Unwrap(Shred(*whole, shredding));
  ASSERT_NE(static_cast<const arrow::StructArray&>(*column).GetFieldByName("typed_value"), nullptr);
  EXPECT_EQ(Unshredded(column, kParquet), TextsOf(*whole));
  EXPECT_EQ(Unshredded(column, kSpark), TextsOf(*whole));
}

TEST(Unshred, SizesAtTheEncodingsBoundariesComeBackWhole) {
  Texts strings;
  for (int size = 62; size <= 65; ++size)
    strings.push_back(R"({"s":")" + std::string(size, 'x') + R"("})");
  ExpectComesBackWhole(strings, "s string");

  for (int size = 255; size <= 257; ++size) {
    std::string elements = "0";
    std::string fields = R"("f0":0)";
    std::string columns = "f0 int";
    for (int i = 1; i < size; ++i) {
      elements += fmt::format(",{}", i);
      fields += fmt::format(R"(,"f{0}":{0})", i);
      columns += fmt::format(", f{} int", i);
    }
    ExpectComesBackWhole({R"({"a":[)" + elements + "]}"}, "a array<int>");
    ExpectComesBackWhole({"{" + fields + "}"}, columns);
    ExpectComesBackWhole({"{" + fields + "}"}, "f7 int");
  }
}

TEST(Unshred, MergesShreddedAndResidualFields) {
  ExpectComesBackWhole({R"({"id":1,"name":"u","city":"c"})"}, "id bigint");
}

TEST(Unshred, RowsMayEachHaveTheirOwnMetadata) {
  // Enough distinct keys that the cache of field ids starts anew.
  Texts documents;
  for (int i = 0; i < 3000; ++i) {
    const std::string key = fmt::format(R"("{:x>400}":1)", i);
    documents.push_back(i % 2 == 0 ? "{" + key + R"(,"id":2})" : R"({"id":3,)" + key + "}");
  }
  ExpectComesBackWhole(documents, "id bigint");
}

TEST(Unshred, OrdersFieldsAsAsked) {
  const auto whole = Unwrap(ParseJson(*Binaries({R"({"😀":1,"Ａ":2,"k":3})"})));
  for (const char* shredding : {"k int", "`😀` int", "`Ａ` int, `😀` int"}) {
    const ArrayPtr column = Unwrap(Shred(*whole, shredding));
    EXPECT_EQ(Unshredded(column, kParquet), Texts{R"({"k":3,"Ａ":2,"😀":1})"});
    EXPECT_EQ(Unshredded(column, kSpark), Texts{R"({"k":3,"😀":1,"Ａ":2})"});
  }
}

TEST(Kernels, TakeShreddedAndExtensionArrays) {
  const auto whole = Unwrap(ParseJson(*Binaries({R"({"a": 1})", "null", kSqlNull})));
  const ArrayPtr shredded = Unwrap(Shred(*whole, "a bigint"));
  const ArrayPtr extension = arrow::ExtensionType::WrapArray(
      arrow::extension::opaque(shredded->type(), "variant", "test"), shredded);
  for (const ArrayPtr& column : {ArrayPtr(whole), shredded, extension}) {
    EXPECT_EQ(Outcome(ToJson(*column)), (Texts{R"({"a":1})", "null", kSqlNull}));
    EXPECT_EQ(Outcome(SchemaOfVariant(*column)), (Texts{"OBJECT<a: BIGINT>", "VOID", kSqlNull}));
    EXPECT_EQ(Outcome(IsVariantNull(*column)), (Texts{"false", "true", "false"}));
    EXPECT_EQ(Outcome(VariantGet(*column, "$.a", "int")), (Texts{"1", kSqlNull, kSqlNull}));
  }
}

TEST(Kernels, NameTheBadRow) {
  EXPECT_ERROR(ParseJson(*Binaries({"1", "{"})), "row 1: ");
  EXPECT_ERROR(ParseJson(*FromJson(int64(), "[1]")), "expected bytes or text");
  const ArrayPtr broken = StructOf({"metadata", "value"},
                                   {Binaries(Texts(2, FromHex("010000"))), Binaries({"\x04", ""})});
  EXPECT_ERROR(ToJson(*broken), "row 1: [MALFORMED_VARIANT]");
  EXPECT_ERROR(SchemaOfVariant(*broken), "row 1: [MALFORMED_VARIANT]");
  EXPECT_ERROR(IsVariantNull(*broken), "row 1: [MALFORMED_VARIANT]");
  EXPECT_ERROR(TryVariantGet(*broken, "a"), "INVALID_VARIANT_GET_PATH");
}

}  // namespace
}  // namespace varlake::test
