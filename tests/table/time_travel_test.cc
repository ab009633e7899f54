#include "varlake/table/time_travel.h"

#include <fmt/format.h>

#include <filesystem>

#include "table_fixture.h"
#include "varlake/changes.h"
#include "varlake/table/caches/slice_list.h"
#include "varlake/upkeep.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Row(int id, int n) { return fmt::format(R"({{"id":{},"n":{}}})", id, n); }

WriteOptions Keyed() { return {.key = "id", .documents = {.schema = "id int, n int"}}; }

TEST(TableTime, TakesInstantsAndTimestamps) {
  const std::pair<const char*, const char*> cases[] = {
      {"20260301120000123", "20260301120000123"},
      {"20260301120000", "20260301120000999"},
      {"20260301", "20260301000000000"},
      {"2026-03-01", "20260301000000000"},
      {"2026-03-01 12:00", "20260301120000000"},
      {"2026-03-01 12:00:01.5", "20260301120001500"},
      {"2026-03-01T12:00:00+01:00", "20260301110000000"},
  };
  for (const auto& [text, instant] : cases) {
    EXPECT_EQ(Unwrap(ParseTableTime(text, hudi::TimeZone::kUtc)), instant);
  }
  for (const char* text : {"yesterday", "1772366400", "2026", "12:00", "20260230", "2026-02-30"}) {
    EXPECT_TRUE(IsUsageError(ParseTableTime(text, hudi::TimeZone::kUtc).status())) << text;
  }
}

TEST(AsOf, HasTheRowsAndSchemaOfThen) {
  const TestTable table;
  const auto first = table.Write({Row(1, 1)}, Keyed());
  table.Write({R"({"id":1,"n":2,"more":3})"}, {.documents = {.schema = "id int, n int, more int"}});
  EXPECT_THAT(table.Rows({.as_of = first.instant}), ElementsAre(Row(1, 1)));
  EXPECT_THAT(table.Rows({.as_of = "9999-01-01"}), ElementsAre(R"({"id":1,"n":2,"more":3})"));
  EXPECT_THAT(table.Rows({.read_optimized = true}), ElementsAre(R"({"id":1,"n":1,"more":null})"));
  EXPECT_ERROR(table.TryScan({.as_of = "2001-01-01"}), "before the table began");
}

class LongHistory : public ::testing::Test {
 protected:
  static constexpr int kCommits = 14;

  void SetUp() override {
    WriteOptions options = Keyed();
    options.upkeep = {.compact_logs = 3, .active_commits = 4};
    for (int n = 0; n < kCommits; ++n)
      commits_.push_back(table_.Write({Row(1, n)}, options).instant);
    ASSERT_EQ(table_.Open()->timeline.FindWrite(commits_[1]), nullptr) << "nothing was archived";
  }

  TestTable table_;
  Lines commits_;
};

TEST_F(LongHistory, ReachesIntoTheArchive) {
  const Lines changes = Unwrap(JsonLinesOf(*Unwrap(Changes(table_.path()))));
  ASSERT_EQ(changes.size(), kCommits);
  for (int n = 1; n < kCommits; ++n) {
    EXPECT_THAT(changes[n], HasSubstr(fmt::format(R"("{}","before":{},"after":{})", commits_[n],
                                                  Row(1, n - 1), Row(1, n))));
    EXPECT_THAT(table_.Rows({.as_of = commits_[n]}), ElementsAre(Row(1, n)));
  }
  const auto reader = Unwrap(arrow::RecordBatchReader::Make({Unwrap(History(table_.path()))}));
  const Lines history = Unwrap(JsonLinesOf(*reader));
  EXPECT_THAT(history.at(1), HasSubstr(commits_[1]));
  EXPECT_THAT(history.at(1), HasSubstr(R"("action":"deltacommit","state":"completed",)"
                                       R"("operation":"UPSERT","inserted":0,"updated":1,)"));
  EXPECT_THAT(history.at(1), HasSubstr(R"("archived":true)"));
  EXPECT_THAT(history.back(), HasSubstr(R"("archived":false)"));
}

TEST_F(LongHistory, OpensFromTheSliceListOnlyWhileThatIsCurrentAndSound) {
  const auto saved =
      LoadSliceList(table_.Open()->timeline).value_or(std::vector<hudi::FileSlice>());
  const auto listed = Unwrap(hudi::ListFileSlices(table_.Open()->timeline));
  ASSERT_EQ(saved.size(), 1);
  EXPECT_EQ(saved[0].base_instant_time, listed[0].base_instant_time);
  ASSERT_EQ(saved[0].log_files.size(), listed[0].log_files.size());
  EXPECT_EQ(saved[0].log_files.back().path, listed[0].log_files.back().path);

  const std::string path = table_.location().MetaPath(".aux/varlake/slices");
  const std::string stale = ReadWholeFile(path);
  table_.Write({Row(1, -1)});
  std::string damaged = ReadWholeFile(path);
  damaged[damaged.rfind(".log.")] = 'x';
  for (const std::string& content : {stale, damaged, std::string()}) {
    WriteWholeFile(path, content);
    EXPECT_THAT(table_.Rows(), ElementsAre(Row(1, -1)));
  }
}

}  // namespace
}  // namespace varlake::test
