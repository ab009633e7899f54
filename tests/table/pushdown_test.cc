#include <fmt/format.h>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/convert.h"
#include "varlake/expr/json_rows.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;

class Pushdown : public ::testing::Test {
 protected:
  /// 2,000 rows in several row groups, in which `n` ascends. Row 5 has it as the string "450".
  void SetUp() override {
    std::string documents;
    for (int row = 0; row < 2000; ++row) {
      const std::string inner = fmt::format(R"({{"n":{},"k":"k{}","deep":{{"x":{}}}{}}})",
                                            row == 5 ? "\"450\"" : std::to_string(row + 1000), row,
                                            row, row == 1999 ? R"(,"rare":true)" : "");
      documents += fmt::format(R"({{"id":{},"v":{},"s":{{"inner":{}}}}})"
                               "\n",
                               row, inner, inner);
    }
    WriteWholeFile(folder_ / "in.jsonl", documents);
    ASSERT_OK(Convert(folder_ / "in.jsonl", folder_ / "file.parquet",
                      {.documents = {.schema = "id bigint, v variant, s struct<inner: variant>"},
                       .resources = {.threads = 1, .memory_limit = 512 << 10}}));
  }

  std::string Run(const std::string& select, const std::string& where = "") {
    const auto reader =
        Unwrap(Scan({folder_ / "file.parquet"}, {.select = select, .where = where}));
    ByteBuffer text;
    for (const auto& batch : *reader) EXPECT_OK(WriteJsonLines(text, *Unwrap(batch)));
    statistics_ = reader->statistics();
    return std::string(text.view());
  }

  std::vector<std::string> Leaves() const {
    std::vector<std::string> leaves;
    leaves.reserve(statistics_.column_bytes.size());
    for (const auto& [leaf, bytes] : statistics_.column_bytes) leaves.push_back(leaf);
    return leaves;
  }

  TempDir folder_;
  ScanStatistics statistics_;
};

TEST_F(Pushdown, ReadsOnlyTheLeafOfAPathAtAnyNesting) {
  Run("v:deep.x::bigint");
  EXPECT_THAT(Leaves(), ElementsAre("v.typed_value.deep.typed_value.x.typed_value"));
  Run("s.inner:k::string");
  EXPECT_THAT(Leaves(), ElementsAre("s.inner.typed_value.k.typed_value"));
}

TEST_F(Pushdown, FindsAPathThatIsNotShreddedInItsParentsResidual) {
  EXPECT_EQ(Run("id", "v:rare::boolean"), "{\"id\":1999}\n");
  EXPECT_THAT(Leaves(), ElementsAre("id", "v.metadata", "v.value"));
  EXPECT_EQ(statistics_.row_groups.read, 1);
}

TEST_F(Pushdown, NeverSkipsARowGroupWhoseResidualCouldMatch) {
  for (const std::string column : {"v", "s.inner"}) {
    EXPECT_EQ(Run("id", column + ":n::bigint = 450"), "{\"id\":5}\n");
    EXPECT_EQ(statistics_.row_groups.read, 1);
    EXPECT_GT(statistics_.row_groups.total, 3);
    EXPECT_EQ(Run("id", column + ":n::bigint = 2999"), "{\"id\":1999}\n");
    EXPECT_EQ(statistics_.row_groups.read, 2);
  }
}

TEST_F(Pushdown, FetchesNoProjectedColumnWhereNoRowMatches) {
  EXPECT_EQ(Run("v", "id % 5000 = 4000"), "");
  EXPECT_THAT(Leaves(), ElementsAre("id"));
}

TEST_F(Pushdown, CountsRowsWithoutAnyColumn) {
  EXPECT_EQ(Run("1 as one").size(), 2000 * std::string("{\"one\":1}\n").size());
  EXPECT_THAT(Leaves(), ElementsAre());
}

TEST(PathsThroughLists, HoldAcrossPagesAndBatches) {
  std::string documents;
  std::string expected;
  for (int row = 0; row < 70'000; ++row) {
    // Long bare stretches, short lists, and now and then one longer than a window of levels.
    const int length = row % 9973 == 0 ? 2500 : row % 23 < 19 ? 0 : row % 4;
    std::string elements;
    for (int i = 0; i < length; ++i)
      elements += fmt::format("{}[{},{}]", i == 0 ? "" : ",", -i, row + i);
    documents += row % 2 == 0 || length != 0 ? "{\"a\":[" + elements + "]}\n" : "{}\n";
    expected += fmt::format("{{\"x\":{}}}\n", length > 1 ? std::to_string(row + 1) : "null");
  }
  const TempDir folder;
  WriteWholeFile(folder / "in.jsonl", documents);
  ASSERT_OK(Convert(folder / "in.jsonl", folder / "file.parquet"));
  const auto reader =
      Unwrap(Scan({folder / "file.parquet"}, {.select = "data:a[1][1]::bigint as x"}));
  ByteBuffer text;
  for (const auto& batch : *reader) ASSERT_OK(WriteJsonLines(text, *Unwrap(batch)));
  EXPECT_TRUE(text.view() == expected);
  EXPECT_EQ(reader->statistics().columns.read, 1);
}

}  // namespace
}  // namespace varlake::test
