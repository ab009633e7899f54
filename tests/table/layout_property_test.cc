#include <fmt/format.h>

#include "support/assertions.h"
#include "support/files.h"
#include "support/random_json.h"
#include "varlake/convert.h"
#include "varlake/expr/json_rows.h"

namespace varlake::test {
namespace {

/// The rows as JSON Lines, or "failed".
std::string Answer(const std::string& file, const ScanOptions& options) {
  const auto reader = Unwrap(Scan({file}, options));
  ByteBuffer text;
  for (const auto& batch : *reader) {
    if (!batch.ok()) {
      EXPECT_ERROR(batch, "INVALID_VARIANT_CAST");
      return "failed";
    }
    EXPECT_OK((*batch)->ValidateFull());
    EXPECT_OK(WriteJsonLines(text, **batch));
  }
  return std::string(text.view());
}

class AnyLayout : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    for (int row = 0; row < 150; ++row) documents_ += random_.Document() + "\n";
    WriteWholeFile(folder_ / "in.jsonl", documents_);
  }

  /// With so little memory, there are several row groups, and rows wait on disk.
  std::string Store(const std::string& name, const std::string& shredding,
                    const std::string& schema = "") {
    const std::string file = folder_ / (name + ".parquet");
    EXPECT_OK(Convert(folder_ / "in.jsonl", file,
                      {.documents = {.schema = schema, .shredding = {shredding}},
                       .resources = {.threads = 2, .memory_limit = 64 << 10}}));
    return file;
  }

  std::string ReadBack(const std::string& file) {
    EXPECT_OK(Convert(file, folder_ / "out.jsonl"));
    return ReadWholeFile(folder_ / "out.jsonl");
  }

  RandomJson random_{static_cast<uint64_t>(GetParam())};
  TempDir folder_;
  std::string documents_;
};

TEST_P(AnyLayout, GivesBackEveryDocument) {
  for (const std::string& layout :
       {std::string("auto"), std::string("off"), random_.Layout(), random_.Layout()}) {
    SCOPED_TRACE(layout);
    EXPECT_EQ(ReadBack(Store("file", layout)), documents_);
  }
}

TEST_P(AnyLayout, GivesBackVariantsInsideOtherTypes) {
  documents_.clear();
  for (int row = 0; row < 60; ++row) {
    const auto sometimes = [&](const std::string& value) {
      return random_.Below(4) == 0 ? "null" : value;
    };
    documents_ += fmt::format(
        R"({{"s":{},"a":{},"m":{}}})"
        "\n",
        sometimes(fmt::format(R"({{"t":{}}})", sometimes(R"({"v":)" + random_.Document(2) + "}"))),
        sometimes(row % 5 == 0
                      ? "[]"
                      : "[[],null,[" + random_.Document(2) + "," + random_.Document(2) + "]]"),
        sometimes(R"({"k":)" + random_.Document(2) + "}"));
  }
  WriteWholeFile(folder_ / "in.jsonl", documents_);
  for (const std::string& layout : {std::string("auto"), random_.Layout(2)}) {
    SCOPED_TRACE(layout);
    EXPECT_EQ(
        ReadBack(Store(
            "file", layout,
            "s struct<t: struct<v: variant>>, a array<array<variant>>, m map<string, variant>")),
        documents_);
  }
}

TEST_P(AnyLayout, GivesTheSameAnswerForEveryPath) {
  constexpr std::array kTypes = {"variant", "string",        "bigint",
                                 "tinyint", "double",        "decimal(10,2)",
                                 "boolean", "array<string>", "map<string,variant>"};
  const std::string layout = random_.Layout();
  const std::string plain = Store("plain", "off");
  const std::array shredded = {Store("forced", layout), Store("inferred", "auto")};
  for (int i = 0; i < 6; ++i) {
    const std::string path = random_.Path();
    const char* type = kTypes[random_.Below(kTypes.size())];
    const std::string value = fmt::format(R"(variant_get(data, "{}"))", path);
    const std::string number = fmt::format(R"(try_variant_get(data, "{}", 'bigint'))", path);
    const std::array<ScanOptions, 4> queries = {{
        {.select = fmt::format(R"(try_variant_get(data, "{}", '{}'), schema_of_variant({}))", path,
                               type, value)},
        {.select = fmt::format(R"(variant_get(data, "{}", '{}'))", path, type)},
        {.select = value,
         .where = fmt::format("{} {} {}", number, i % 2 == 0 ? ">" : "=", random_.Below(200))},
        {.select = number, .where = value + (i % 2 == 0 ? " is null" : " is not null")},
    }};
    for (const ScanOptions& query : queries) {
      SCOPED_TRACE(layout + "\n" + query.select + "\n" + query.where);
      const std::string expected = Answer(plain, query);
      for (const std::string& file : shredded) EXPECT_EQ(Answer(file, query), expected);
    }
  }
}

TEST_P(AnyLayout, TellsMissingFromNullAtEveryShortPath) {
  const std::array<std::string, 6> steps = {"", "[0]", "[2]", "['a']", "['b']", "['value']"};
  std::string select = "1";
  for (size_t i = 0; i < steps.size() * steps.size(); ++i) {
    select += fmt::format(R"(, to_json(variant_get(data, "${}{}")))", steps[i / steps.size()],
                          steps[i % steps.size()]);
  }
  const std::string expected = Answer(Store("plain", "off"), {.select = select});
  for (const std::string& layout :
       {std::string("array<bigint>"), std::string("array<array<string>>"),
        std::string("a array<string>, b struct<a: bigint>"), random_.Layout(2)}) {
    SCOPED_TRACE(layout);
    const std::string file = Store("file", layout);
    EXPECT_EQ(Answer(file, {.select = select}), expected);
    EXPECT_EQ(Answer(file, {.select = select, .unshred = UnshredOptions::Spark()}), expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnyLayout, ::testing::Range(0, 12));

}  // namespace
}  // namespace varlake::test
