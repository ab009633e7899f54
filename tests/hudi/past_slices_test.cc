#include "fixtures.h"
#include "varlake/hudi/archive.h"

namespace varlake::hudi {
namespace {

using ::testing::ElementsAre;

/// Log 30 was still being written when compaction 40 was requested.
class OverlappingCompaction : public TableTest {
 protected:
  void SetUp() override {
    Configure(9);
    for (const char* name :
         {".hoodie_partition_metadata", "f_0-0-0_10.parquet", ".f_20.log.1_0-0-0",
          ".f_30.log.1_0-0-0", "f_0-0-0_40.parquet", ".f_70.log.1_0-0-0"}) {
      Put(name);
    }
    PutInstants({"70_71.deltacommit"});
    std::vector<ArchivedInstant> archived;
    for (const char* name :
         {"10_11.deltacommit", "20_21.deltacommit", "30_50.deltacommit", "40_60.commit"}) {
      archived.push_back({Instant::FromFileName(name).value_or(Instant())});
    }
    ASSERT_OK(AppendToArchive(table_, Load().config(), archived));
  }

  static Texts TimesOfFiles(const Timeline& timeline) {
    const FileSlice slice = Unwrap(ListFileSlices(timeline)).at(0);
    Texts times = {slice.base_instant_time};
    for (const DataFile& log : slice.log_files) times.push_back(log.instant_time);
    return times;
  }
};

TEST_F(OverlappingCompaction, KeepsTheLogOnceBothAreArchived) {
  EXPECT_THAT(TimesOfFiles(Load()), ElementsAre("40", "30", "70"));
}

TEST_F(OverlappingCompaction, HasViewsByCompletionTime) {
  const Timeline whole = Unwrap(Load().WithArchive());
  EXPECT_THAT(TimesOfFiles(whole.CompletedBefore("50")), ElementsAre("10", "20"));
  EXPECT_THAT(TimesOfFiles(whole.CompletedBy("50")), ElementsAre("10", "20", "30"));
  EXPECT_THAT(TimesOfFiles(whole.CompletedBy("60")), ElementsAre("40", "30"));
}

}  // namespace
}  // namespace varlake::hudi
