#include <arrow/api.h>
#include <arrow/extension/uuid.h>
#include <arrow/json/from_string.h>
#include <fmt/ranges.h>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/vortex/arrays/decode.h"
#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"
#include "varlake/vortex/write/node.h"

namespace varlake::vortex {
namespace {

using test::FromHex;
using test::Unwrap;

DType Of(const std::shared_ptr<arrow::DataType>& type) {
  return Unwrap(DTypeFromArrow(arrow::Field("", type)));
}

TEST(VortexScalar, HasTheBytesOfItsProtobufDeclaration) {
  const struct {
    std::shared_ptr<arrow::DataType> type;
    std::string json;
    std::string hex;
  } cases[] = {
      {arrow::utf8(), "null", "0800"},
      {arrow::boolean(), "false", "1000"},
      {arrow::int8(), "-2", "1803"},
      {arrow::int64(), "-9223372036854775808", "18ffffffffffffffffff01"},
      {arrow::uint16(), "300", "20ac02"},
      {arrow::float32(), "1", "2d0000803f"},
      {arrow::float64(), "-2", "3100000000000000c0"},
      {arrow::utf8(), R"("")", "3a00"},
      {arrow::binary(), R"("a")", "420161"},
      {arrow::decimal128(5, 1), R"("-0.1")", "4210" + std::string(32, 'f')},
      {arrow::date32(), "1", "1802"},
      {arrow::list(arrow::int8()), "[1, null]", "4a080a0218020a020800"},
  };
  for (const auto& c : cases) {
    const auto value = Unwrap(arrow::json::ScalarFromJSONString(c.type, c.json));
    EXPECT_TRUE(Unwrap(ScalarFromProto(FromHex(c.hex), Of(c.type)))->Equals(*value)) << c.hex;
  }
}

TEST(VortexScalar, MustFitItsType) {
  EXPECT_EQ(Unwrap(ScalarFromProto(FromHex("2005"), Of(arrow::int8())))->ToString(), "5");
  EXPECT_ERROR(ScalarFromProto(FromHex("1801"), Of(arrow::uint64())), "does not fit");
  EXPECT_ERROR(ScalarFromProto(FromHex("420164"), Of(arrow::decimal128(2, 0))), "does not fit");
  EXPECT_ERROR(ScalarFromProto(FromHex("4203000000"), Of(arrow::decimal128(2, 0))), "3 bytes");
  EXPECT_ERROR(ScalarFromProto(FromHex("4a00"), Of(arrow::extension::uuid())), "0 elements");
  EXPECT_ERROR(ScalarFromProto("", Of(arrow::int8())), "no value");
  EXPECT_ERROR(ScalarFromProto(FromHex("20ffffffffffffffffff02"), Of(arrow::uint64())), "damaged");
}

TEST(VortexMetadata, IsNotNestedWithoutEnd) {
  const DType variant = DType::Of(DType::Kind::kVariant, true);
  std::string type = DTypeToProto(variant);
  std::string value = FromHex("0800");
  for (int depth = 0; depth < 1000; ++depth) {
    type = ProtoWriter().Bytes(8, ProtoWriter().Bytes(1, type).Finish()).Finish();
    const std::string typed =
        ProtoWriter().Bytes(1, DTypeToProto(variant)).Bytes(2, value).Finish();
    value = ProtoWriter().Bytes(kVariantArm, typed).Finish();
  }
  EXPECT_ERROR(DTypeFromProto(type), "nested too deeply");
  EXPECT_ERROR(ScalarFromProto(value, variant), "nested too deeply");
}

/// The page's words for types, each with an example.
std::string TypesOf(const Encoding& encoding) {
  const std::vector<std::pair<std::string, DType>> types = {
      {"null", Of(arrow::null())},
      {"boolean", Of(arrow::boolean())},
      {"signed", Of(arrow::int8())},
      {"unsigned", Of(arrow::uint64())},
      {"half", Of(arrow::float16())},
      {"float", Of(arrow::float64())},
      {"decimal", Of(arrow::decimal128(5, 2))},
      {"text", Of(arrow::utf8())},
      {"binary", Of(arrow::binary())},
      {"date", Of(arrow::date32())},
      {"time", Of(arrow::time32(arrow::TimeUnit::SECOND))},
      {"timestamp", Of(arrow::timestamp(arrow::TimeUnit::MICRO))},
      {"UUID", Of(arrow::extension::uuid())},
      {"struct", Of(arrow::struct_({{"a", arrow::int8()}}))},
      {"list", Of(arrow::list(arrow::int8()))},
      {"fixed-size list", Of(arrow::fixed_size_list(arrow::int8(), 2))},
      {"map", Of(arrow::map(arrow::utf8(), arrow::int8()))},
      {"Variant", Unwrap(DTypeFromArrow(*VariantField("")))},
  };
  std::vector<std::string> held;
  for (const auto& [word, type] : types) {
    if (encoding.holds(type)) held.push_back(word);
  }
  return held.size() == types.size() ? "all" : fmt::to_string(fmt::join(held, ", "));
}

TEST(VortexPage, ListsWhatEachEncodingIsReadFor) {
  const std::string page = test::ReadWholeFile(VARLAKE_SOURCE_DIR "/docs/vortex.md");
  for (const Encoding& encoding : KnownEncodings()) {
    EXPECT_THAT(page,
                testing::HasSubstr(fmt::format("\n| `{}` | {} |", encoding.id, TypesOf(encoding))));
  }
  const size_t start = page.find("| Encoding | Read for |");
  ASSERT_NE(start, std::string::npos);
  const std::string table = page.substr(start, page.find("\n\n", start) - start);
  EXPECT_EQ(std::ranges::count(table, '\n'), 1 + std::ssize(KnownEncodings()));
}

// The reference checks the rows of this table, in test_vortex_write.py.
TEST(VortexPage, ListsATypeForEachEncodingThatIsWritten) {
  const std::string page = test::ReadWholeFile(VARLAKE_SOURCE_DIR "/docs/vortex.md");
  const size_t start = page.find("| Type | Written as |");
  ASSERT_NE(start, std::string::npos);
  const std::string table = page.substr(start, page.find("\n\n", start) - start);
  for (const char* id : kWrittenArrayIds) {
    EXPECT_THAT(table, testing::HasSubstr(fmt::format("`{}`", id)));
  }
}

}  // namespace
}  // namespace varlake::vortex
