#include <fmt/ranges.h>

#include <numeric>
#include <random>

#include "variant/variant_testing.h"
#include "varlake/util/limits.h"
#include "varlake/variant/builder.h"
#include "varlake/variant/utf8.h"
#include "varlake/variant/validate.h"

namespace varlake::test {
namespace {

using ::testing::HasSubstr;
using ParquetTesting = SharedDataTest;

std::string Int(int value) { return Primitive(VariantType::kInt16, value, 2); }

Status Validate(const Encoded& encoded, Validation level = Validation::kFull) {
  ARROW_ASSIGN_OR_RAISE(const Variant variant, encoded.Open());
  return ValidateVariant(variant.metadata, variant.value, level);
}

Result<Encoded> Copy(const Encoded& encoded) {
  ARROW_ASSIGN_OR_RAISE(const Variant variant, encoded.Open());
  VariantBuilder builder;
  ARROW_RETURN_NOT_OK(builder.AppendCopy(variant.metadata, variant.value));
  return Encoded{std::string(builder.value()), std::string(builder.metadata())};
}

void ExpectEveryTraversalToFail(const Encoded& encoded, const std::string& cause) {
  EXPECT_ERROR(Validate(encoded, Validation::kStructure), cause);
  EXPECT_ERROR(ToJson(encoded), cause);
  EXPECT_ERROR(SchemaOf(encoded), cause);
  EXPECT_ERROR(Copy(encoded), cause);
  EXPECT_THAT(Get(encoded, "$", "string", CastMode::kTry), HasSubstr(cause));
}

TEST_F(ParquetTesting, EveryRawValue) {
  const std::map<std::string, std::string> expected = {
      {"array_empty", "[]"},
      {"array_nested", R"([{"id":1,"thing":{"names":["Contrarian","Spider"]}},null,)"
                       R"({"id":2,"names":["Apple","Ray",null],"type":"if"}])"},
      {"array_primitive", "[2,1,5,9]"},
      {"long_string",
       R"("This string is for sure and certainly longer than 64 bytes and it also includes )"
       R"(several non ascii characters such as 🐢, 💖, ♥️, 🎣 and 🤦!!")"},
      {"object_empty", "{}"},
      {"object_nested",
       R"({"id":1,"observation":{"location":"In the Volcano","time":"12:34:56","value":)"
       R"({"humidity":456,"temperature":123}},"species":{"name":"lava monster","population":6789}})"},
      {"object_primitive",
       R"({"boolean_false_field":false,"boolean_true_field":true,"double_field":1.23456789,)"
       R"("int_field":1,"null_field":null,"string_field":"Apache Parquet",)"
       R"("timestamp_field":"2025-04-16T12:34:56.78"})"},
      {"primitive_binary", R"("AxM33q2+78r+")"},
      {"primitive_boolean_false", "false"},
      {"primitive_boolean_true", "true"},
      {"primitive_date", R"("2025-04-16")"},
      {"primitive_decimal4", "12.34"},
      {"primitive_decimal8", "12345678.9"},
      {"primitive_decimal16", "12345678912345678.9"},
      {"primitive_double", "1.2345678901234E9"},
      {"primitive_float", "1.234568E9"},
      {"primitive_int8", "42"},
      {"primitive_int16", "1234"},
      {"primitive_int32", "123456"},
      {"primitive_int64", "1234567890123456789"},
      {"primitive_null", "null"},
      {"primitive_string",
       R"("This string is longer than 64 bytes and therefore does not fit in a short_string and )"
       R"(it also includes several non ascii characters such as 🐢, 💖, ♥️, 🎣 and 🤦!!")"},
      {"primitive_time", R"("12:33:54.123456")"},
      {"primitive_timestamp", R"("2025-04-16 16:34:56.78+00:00")"},
      {"primitive_timestampntz", R"("2025-04-16 12:34:56.78")"},
      {"primitive_timestamp_nanos", R"("2024-11-07 12:33:54.123456789+00:00")"},
      {"primitive_timestampntz_nanos", R"("2024-11-07 12:33:54.123456789")"},
      {"primitive_uuid", R"("f24f9b64-81fa-49d1-b74e-8c09a6e31c56")"},
      {"short_string", "\"Less than 64 bytes (❤️ with utf8)\""}};
  std::map<std::string, std::string> actual;
  for (std::filesystem::path path :
       std::filesystem::directory_iterator(SharedData("parquet-testing/variant"))) {
    if (path.extension() != ".value") continue;
    SCOPED_TRACE(path);
    const Encoded raw = {ReadWholeFile(path), ReadWholeFile(path.replace_extension(".metadata"))};
    EXPECT_OK(Validate(raw));
    actual[path.stem()] = Unwrap(ToJson(raw));
    EXPECT_EQ(Unwrap(ToJson(Unwrap(Copy(raw)))), actual[path.stem()]);
  }
  EXPECT_THAT(actual, ::testing::ContainerEq(expected));
}

TEST(Encoding, ReadsEveryCombinationOfWidths) {
  for (int choice = 0; choice < 4 * 4 * 4 * 2; ++choice) {
    SCOPED_TRACE(choice);
    const Widths widths = {
        .offset = choice % 4 + 1, .id = choice / 4 % 4 + 1, .large = choice >= 64};
    const Encoded encoded = {Object({2, 0}, {Array({Int(1), Int(2)}, widths), Int(3)}, widths),
                             Metadata({"b", "unused", "a"}, choice / 16 % 4 + 1)};
    EXPECT_OK(Validate(encoded));
    EXPECT_EQ(Unwrap(ToJson(encoded)), R"({"a":[1,2],"b":3})");
    EXPECT_EQ(Get(encoded, "$.a[1]", "int"), "2");
  }
}

TEST(Encoding, WritesTheNarrowestOffsets) {
  const std::pair<size_t, int> cases[] = {{0xFF, 1},    {0x100, 2},    {0xFFFF, 2},
                                          {0x10000, 3}, {0xFFFFFF, 3}, {0x1000000, 4}};
  for (const auto& [size, width] : cases) {
    SCOPED_TRACE(size);
    const std::string key(size, 'k');
    const std::string member = Primitive(VariantType::kBinary, size - 5, 4) + key.substr(5);
    VariantBuilder builder;
    const auto object = builder.BeginContainer();
    builder.AddField(object, key);
    WriteBinary(builder.out(), key.substr(5));
    ASSERT_OK(builder.EndObject(object));
    EXPECT_TRUE(builder.value() == Object({0}, {member}, {.offset = width}));
    EXPECT_TRUE(builder.metadata() == Metadata({key}, width));
    const Variant read = Unwrap(Variant::Make(builder.metadata(), builder.value()));
    EXPECT_TRUE(Unwrap(read.value.AsContainer().Find(read.metadata, key))->bytes() == member);
  }
}

TEST(Encoding, WritesTheNarrowestFieldIds) {
  const std::pair<uint32_t, int> cases[] = {{0xFF, 1},    {0x100, 2},    {0xFFFF, 2},
                                            {0x10000, 3}, {0xFFFFFF, 3}, {0x1000000, 4}};
  for (const auto& [id, width] : cases) {
    ByteBuffer out;
    WriteNull(out);
    FinishObject(out, 0, std::array{ContainerMember{id, 0}});
    EXPECT_EQ(out.view(), Object({id}, {std::string(kNullValue)}, {.id = width}));
    EXPECT_EQ(Unwrap(VariantValue::Make(out.view())).AsContainer().FieldId(0), id);
  }
}

TEST(Encoding, StringsAroundTheShortLimitComeBackWhole) {
  for (size_t size = 62; size <= 65; ++size) {
    const std::string text(size, 'x');
    const Encoded encoded = FromJson('"' + text + '"');
    EXPECT_EQ(encoded.value.size(), size + (size < 64 ? 1 : 5));
    EXPECT_EQ(Get(encoded, "$", "string"), text);
  }
}

TEST(Encoding, ContainersAroundTheSmallLimitComeBackWhole) {
  for (int size = 255; size <= 257; ++size) {
    std::vector<int> numbers(size);
    std::iota(numbers.begin(), numbers.end(), 1000);
    std::string object;
    for (const int n : numbers) object += fmt::format(R"({}"k{}":{})", n == 1000 ? '{' : ',', n, n);
    object += '}';
    const std::string array = fmt::format("[{}]", fmt::join(numbers, ","));
    EXPECT_EQ(Unwrap(ToJson(FromJson(object))), object);
    EXPECT_EQ(Unwrap(ToJson(FromJson(array))), array);
    EXPECT_EQ((FromJson(object).value[0] & 0x40) != 0, size > 255);
    EXPECT_EQ((FromJson(array).value[0] & 0x10) != 0, size > 255);
    const std::string last = std::to_string(numbers.back());
    EXPECT_EQ(Get(FromJson(object), "$.k" + last, "int"), last);
    EXPECT_EQ(Get(FromJson(array), fmt::format("$[{}]", size - 1), "int"), last);
  }
}

TEST(Encoding, FindsKeysInAnyOrder) {
  std::vector<std::string> keys(30);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = fmt::format("k{:02}", i);
  keys.insert(keys.end(), {"Ａ", "😀"});
  std::vector<uint32_t> ids(keys.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int round = 0; round < 10; ++round) {
    if (round == 1) std::swap(ids[30], ids[31]);
    if (round > 1) std::ranges::shuffle(ids, random);
    std::vector<std::string> values(ids.size());
    std::ranges::transform(ids, values.begin(), Int);
    const Encoded encoded = {Object(ids, values), Metadata(keys)};
    EXPECT_OK(Validate(encoded));
    for (const uint32_t id : ids)
      EXPECT_EQ(Get(encoded, "$." + keys[id], "int"), std::to_string(id));
    EXPECT_EQ(Get(encoded, "$.k30", "int"), "NULL");
  }
}

TEST(Encoding, WritesKeysInTheChosenOrder) {
  for (const std::string prefix : {"", "a long common prefix "}) {
    const std::string utf8 = fmt::format(R"({{"{0}z":1,"{0}Ａ":2,"{0}😀":3}})", prefix);
    const std::string utf16 = fmt::format(R"({{"{0}z":1,"{0}😀":3,"{0}Ａ":2}})", prefix);
    EXPECT_EQ(Unwrap(ToJson(FromJson(utf16))), utf8);
    EXPECT_EQ(Unwrap(ToJson(FromJson(utf8, {.key_order = KeyOrder::kUtf16}))), utf16);
  }
}

TEST(Validate, OnlyTheFullLevelLooksAtText) {
  const std::pair<Encoded, std::string> cases[] = {
      {{Array({"\x05\xFF"})}, "a string is not valid UTF-8"},
      {{Int(1), Metadata({"\xED\xA0\x80"})}, "key 0 is not valid UTF-8"},
      {{Int(1), Metadata({"b", "a"}, 1, true)}, "claims to be sorted"},
      {{Int(1), Metadata({"a", "a"}, 1, true)}, "claims to be sorted"},
      {{Object({0, 0}, {Int(1), Int(2)}), Metadata({"a"})}, "'a' twice"},
      {{Object({0, 1, 2}, {Int(1), Int(2), Int(3)}), Metadata({"b", "a", "b"})}, "'b' twice"}};
  for (const auto& [encoded, cause] : cases) {
    EXPECT_OK(Validate(encoded, Validation::kStructure));
    EXPECT_ERROR(Validate(encoded), cause);
    EXPECT_ERROR(Validate(encoded), "[MALFORMED_VARIANT]");
  }
}

TEST(Traversals, NameWhatIsMalformed) {
  const std::string huge_decimal = FromHex("2800") + std::string(16, '\x7F');
  ExpectEveryTraversalToFail({Array({FromHex("54")})}, "[UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT]");
  ExpectEveryTraversalToFail({Array({Int(1).substr(0, 2)})}, "runs past the end");
  ExpectEveryTraversalToFail({Array({FromHex("202701000000")})}, "scale 39");
  ExpectEveryTraversalToFail({Array({huge_decimal})}, "more than 38 digits");
  ExpectEveryTraversalToFail({Array({Primitive(VariantType::kTime, -1, 8)})}, "within a day");
  ExpectEveryTraversalToFail({Primitive(VariantType::kTime, 86'400'000'000, 8)}, "within a day");
  ExpectEveryTraversalToFail({Object({1}, {Int(1)}), Metadata({"a"})}, "field id 1");
  ExpectEveryTraversalToFail({Object({0}, {Int(1)}), FromHex("0101000961")},
                             "outside the metadata");
}

TEST(Traversals, StopAtTheDepthLimit) {
  for (const bool objects : {false, true}) {
    const auto wrap = [&](const std::string& inner) {
      return objects ? Object({0}, {inner}, {.offset = 2}) : Array({inner}, {.offset = 2});
    };
    Encoded deep = {Int(1), Metadata({"a"})};
    for (int depth = 0; depth < kMaxDepth; ++depth) deep.value = wrap(deep.value);
    EXPECT_OK(Validate(deep));
    EXPECT_EQ(Unwrap(ToJson(FromJson(Unwrap(ToJson(deep))))), Unwrap(ToJson(Unwrap(Copy(deep)))));
    EXPECT_EQ(std::ranges::count(Unwrap(SchemaOf(deep)), '<'), kMaxDepth);
    deep.value = wrap(deep.value);
    ExpectEveryTraversalToFail(deep, "deeper than 1000");
  }
}

TEST(Traversals, RefuseMembersThatShareBytes) {
  // Both elements of each array are the same bytes, so this would expand to 2^40 values.
  Encoded bomb = {Int(1)};
  for (int depth = 0; depth < 40; ++depth) {
    bomb.value = FromHex("03020000") + LittleEndian(bomb.value.size(), 1) + bomb.value;
  }
  ExpectEveryTraversalToFail(bomb, "overlap");
  const Encoded twins = {FromHex("0302000003") + Int(1)};
  EXPECT_THAT(Get(twins, "$", "array<int>", CastMode::kTry), HasSubstr("overlap"));
}

/// Returns whether the bytes are still a valid Variant.
bool ExpectConsistentOutcomes(const Encoded& damaged) {
  const bool sound = Validate(damaged, Validation::kStructure).ok();
  const bool valid = Validate(damaged).ok();
  const Result<std::string> json = ToJson(damaged);
  EXPECT_EQ(json.ok(), sound);
  EXPECT_TRUE(!json.ok() || IsValidUtf8(*json));
  for (const bool ok : {SchemaOf(damaged).ok(), Copy(damaged).ok()}) {
    EXPECT_LE(ok, sound);
    EXPECT_GE(ok, valid);
  }
  const std::string cast =
      Get(damaged, "$", "struct<a: array<timestamp>, b: map<string, double>>", CastMode::kTry);
  EXPECT_TRUE(!sound || cast.starts_with('{') || cast == "NULL") << cast;
  return valid;
}

TEST(Traversals, SurviveDamagedBytes) {
  std::vector<std::string> scalars = {FromHex("20020a000000"), "\x09é"};
  for (const VariantType type : {VariantType::kDouble, VariantType::kTime, VariantType::kTimestamp,
                                 VariantType::kTimestampNanos, VariantType::kInt64}) {
    scalars.push_back(Primitive(type, 1234567, 8));
  }
  const Encoded original = {
      Object({0, 1}, {Array(scalars), Object({2, 3}, {Int(1), Array({Array({}), "\x05x"})})}),
      Metadata({"a", "b", "c", "é"})};
  ASSERT_TRUE(ExpectConsistentOutcomes(original));
  for (size_t size = 0; size < original.value.size(); ++size) {
    EXPECT_FALSE(ExpectConsistentOutcomes({original.value.substr(0, size), original.metadata}));
  }
  for (size_t size = 0; size < original.metadata.size(); ++size) {
    EXPECT_FALSE(ExpectConsistentOutcomes({original.value, original.metadata.substr(0, size)}));
  }
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  int still_valid = 0;
  for (int round = 0; round < 3000; ++round) {
    Encoded damaged = original;
    for (int edits = round % 3; edits >= 0; --edits) {
      std::string& bytes = random() % 5 == 0 ? damaged.metadata : damaged.value;
      const size_t position = random() % bytes.size();
      bytes[position] = static_cast<char>(random());
    }
    SCOPED_TRACE(ToHex(damaged.metadata) + " " + ToHex(damaged.value));
    still_valid += int{ExpectConsistentOutcomes(damaged)};
  }
  EXPECT_THAT(still_valid, ::testing::AllOf(::testing::Gt(300), ::testing::Lt(2700)));
}

}  // namespace
}  // namespace varlake::test
