#include <arrow/array.h>
#include <fmt/format.h>

#include <random>

#include "table_fixture.h"
#include "varlake/inspect.h"
#include "varlake/upkeep.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// One a line. Empty if the table passes.
std::string Problems(const TestTable& table, const VerifyOptions& options = {}) {
  std::string text;
  for (const auto& [check, message] : Unwrap(Verify(table.path(), options)).problems) {
    text += fmt::format("{}: {}\n", check, message);
  }
  return text;
}

TEST(Verify, NoticesAChangedByteAnywhereInAnyDataFile) {
  for (const LogFormat format : {LogFormat::kParquet, LogFormat::kAvro}) {
    const TestTable table;
    table.Write({R"({"id":1,"v":"a"})", R"({"id":2,"v":"b"})"},
                {.key = "id", .log_format = format, .cdc = ChangeLogging::kDataBeforeAfter});
    table.Write({R"({"id":1,"v":"c"})"});
    ASSERT_EQ(Problems(table), "");
    ASSERT_GE(table.DataFiles().size(), 2);
    for (const std::string& name : table.DataFiles()) {
      const std::string path = table.path() + "/" + name;
      const std::string whole = ReadWholeFile(path);
      for (size_t at = 0; at < whole.size(); at += whole.size() / 11) {
        std::string damaged = whole;
        damaged[at] ^= 0x10;
        WriteWholeFile(path, damaged);
        EXPECT_THAT(Problems(table), HasSubstr(name + " has changed since")) << at;
      }
      WriteWholeFile(path, whole);
    }
    EXPECT_EQ(Problems(table), "");
  }
}

TEST(Verify, AgreesWithWritesWhateverTheirBatchesAndUpkeep) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const TestTable table;
  const Resources little{.threads = 2, .memory_limit = 64 << 10};
  Lines all;
  for (int batch = 0; batch < 4; ++batch) {
    Lines documents;
    for (int i = 0; i < 300; ++i) {
      documents.push_back(fmt::format(R"({{"id":{},"at":{},"p":{},"v":[{},{{"n":{}.50}}]}})",
                                      random() % 400, random() % 5, random() % 2, batch, i));
    }
    table.Write(documents, {.key = "id", .order_by = "at", .partition_by = "p"});
    if (batch == 1) ASSERT_OK(Compact(table.path()));
    if (batch == 2) ASSERT_OK(Cluster(table.path(), "at"));
    all.insert(all.end(), documents.begin(), documents.end());
    ASSERT_EQ(Problems(table, {.against = {table.Input(all)}, .write = {.resources = little}}), "");
  }
  // Now the other version wins each tie.
  std::ranges::reverse(all);
  EXPECT_THAT(Problems(table, {.against = {table.Input(all)}, .write = {.resources = little}}),
              HasSubstr("in the table (the first of"));
}

TEST(Paths, FoldsEndlessKeysToStayWithinMemory) {
  const TestTable table;
  Lines documents;
  for (int row = 0; row < 8000; ++row) {
    documents.push_back(fmt::format(R"({{"by_id":{{"u{}":{{"n":1}}}},"kind":"k"}})", row));
  }
  const auto paths =
      Unwrap(Paths({table.Input(documents)},
                   {.all_keys = true, .resources = {.threads = 1, .memory_limit = 1 << 20}}));
  EXPECT_LT(paths->num_rows(), 3000);
  const auto names = std::static_pointer_cast<arrow::StringArray>(paths->GetColumnByName("path"));
  const auto counts = std::static_pointer_cast<arrow::Int64Array>(paths->GetColumnByName("count"));
  int64_t values = 0;
  for (int64_t row = 0; row < paths->num_rows(); ++row) {
    if (names->GetView(row).ends_with(".n")) values += counts->Value(row);
  }
  EXPECT_EQ(values, 8000);
}

TEST(MissingPaths, CostNothingWhereThePathsAreColumns) {
  const TestTable table;
  Lines documents;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int row = 0; row < 2000; ++row) {
    documents.push_back(fmt::format(R"({{"a":{{"b":[{{"c":1}}]}},"n":{},"noise":"{}{}{}{}"{}}})",
                                    row % 9 == 0 ? R"("x")" : "1", random(), random(), random(),
                                    random(), row == 1999 ? R"(,"rare":1)" : ""));
  }
  table.Write(documents);
  const auto cost_of = [&](const std::string& select, const auto& expected) {
    const auto reader = Unwrap(Scan({table.path()}, {.select = select}));
    Unwrap(JsonLinesOf(*reader));
    const int64_t before = reader->statistics().bytes.read;
    EXPECT_LT(before, reader->statistics().bytes.total);
    EXPECT_THAT(reader->warnings(), expected);
    return reader->statistics().bytes.read - before;
  };
  EXPECT_EQ(cost_of("data:a, data:a.b[3].c::int, data:n", IsEmpty()), 0);
  EXPECT_GT(cost_of("data:rare", IsEmpty()), 0);
  cost_of("data:a.b[0].C, data:rear",
          ElementsAre("no row has the path data:a.b[0].C; did you mean data:a.b[0].c?",
                      "no row has the path data:rear; 'varlake paths' lists those that there are"));
}

TEST(Pin, FindsTheTypeOfAPathThatNoSampleHas) {
  const TestTable table;
  Lines documents(3000, R"({"a":1})");
  documents[0] = R"({"a":1,"e":[{"code":7}]})";
  table.Write(documents, {.base_format = FileFormat::kParquet,
                          .pin = {"e[].code"},
                          .resources = {.memory_limit = 64 << 10}});
  EXPECT_THAT(Unwrap(Pin(table.path(), {})), ElementsAre("data:e[].code"));
  const auto reader = Unwrap(Scan({table.path()}, {.select = "data:e[0].code::int"}));
  Unwrap(JsonLinesOf(*reader));
  EXPECT_THAT(reader->statistics().column_bytes,
              ElementsAre(::testing::Key(::testing::EndsWith("code.typed_value"))));
}

}  // namespace
}  // namespace varlake::test
