#include "varlake/hudi/timeline.h"

#include "fixtures.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/partition.h"

namespace varlake::hudi {
namespace {

using ::testing::ElementsAre;

TEST(InstantTime, StaysAboveTheFloorWhenTheClockFallsBehind) {
  const TimePoint now{std::chrono::milliseconds(1'700'000'000'123)};
  const auto after = [&](std::string_view floor) {
    return InstantTimeAfter(floor, now, TimeZone::kUtc);
  };
  EXPECT_EQ(Unwrap(after("")), "20231114221320123");
  EXPECT_EQ(Unwrap(after("00000000000001")), "20231114221320123");
  EXPECT_EQ(Unwrap(after("20231114221320123")), "20231114221320124");
  EXPECT_EQ(Unwrap(after("20231231235959999")), "20240101000000000");
  EXPECT_EQ(Unwrap(after("20240228235959")), "20240229000000000");
  EXPECT_ERROR(after("20250230000000000"), "not an instant time");
  EXPECT_ERROR(after("99991231235959999"), "no instant time follows");
}

TEST(InstantTime, HonoursTheLocalZone) {
  const char* zone = getenv("TZ");
  const std::optional<std::string> before = zone ? std::optional<std::string>(zone) : std::nullopt;
  setenv("TZ", "JST-9", 1);
  tzset();
  const TimePoint time{std::chrono::milliseconds(1'700'000'000'123)};
  EXPECT_EQ(FormatInstantTime(time, TimeZone::kLocal), "20231115071320123");
  EXPECT_EQ(FormatInstantTime(time, TimeZone::kUtc), "20231114221320123");
  EXPECT_EQ(Unwrap(ParseInstantTime("20231115071320123", TimeZone::kLocal)), time);
  before ? setenv("TZ", before->c_str(), 1) : unsetenv("TZ");
  tzset();
}

TEST(Names, OfInstantsAndDataFiles) {
  for (const char* name : {"1.inflight", "1.commit", "1_2.deltacommit", "1.clustering.requested"}) {
    EXPECT_EQ(Instant::FromFileName(name).value().FileName(), name);
  }
  for (const char* name : {"hoodie.properties", ".1.commit.crc", "1_2.commit.tmp", "1_2_3.commit",
                           "1_2.commit.requested", "1.", "_.commit"}) {
    EXPECT_FALSE(Instant::FromFileName(name)) << name;
  }
  EXPECT_EQ(LogFileName::Parse(".f-0_12.log.3_1-2-3").value().ToString(), ".f-0_12.log.3_1-2-3");
  for (const char* name :
       {".f_1.log.1_0-0-0.cdc", "..f_1.log.1_0-0-0.crc", ".f_0-0-0_1.parquet.crc",
        "f_0-0-0_1_1.log.parquet", ".f_1.log.99999999999_0-0-0", "x.parquet"}) {
    EXPECT_FALSE(LogFileName::Parse(name) || BaseFileName::Parse(name)) << name;
  }
  EXPECT_THAT(NewFileId(), ::testing::MatchesRegex("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-0"));
}

TEST(PartitionPath, StaysInsideTheTable) {
  TableConfig config{.partition_fields = {"p", "q"},
                     .hive_style_partitions = true,
                     .url_encoded_partitions = true};
  EXPECT_EQ(Unwrap(PartitionPath(config, Texts{"../x", ""})),
            "p=..%2Fx/q=__HIVE_DEFAULT_PARTITION__");
  EXPECT_EQ(Unwrap(PartitionPath(config, Texts{"..", "é %:\n"})), "p=../q=é %25%3A%0A");
  config = {.partition_fields = {"p"}};
  EXPECT_EQ(Unwrap(PartitionPath(config, Texts{"2024/01"})), "2024/01");
  for (const char* value : {"..", "../x", "/x", ".hoodie", "a//b", "."}) {
    EXPECT_ERROR(PartitionPath(config, Texts{value}), "cannot be a partition folder");
  }
}

using Timelines = TableTest;

TEST_F(Timelines, KnowWhatIsCommitted) {
  Configure(9);
  PutInstants({"10_11.commit", "10_12.savepoint", "15_16.clean", "20.deltacommit.requested",
               "30.compaction.requested", "30.compaction.inflight", "30_55.commit",
               "40.commit.requested", "40.inflight", "50_51.deltacommit"});
  const Timeline timeline = Load();
  EXPECT_EQ(timeline.instants().size(), 7);
  EXPECT_EQ(timeline.FindWrite("40")->state, State::kInflight);
  EXPECT_EQ(timeline.LatestTime(), "55");
  EXPECT_EQ(timeline.CompletionTime("30"), "55");
  for (const char* time : {"05", "10", "17", "30", "50"}) EXPECT_TRUE(timeline.IsCommitted(time));
  for (const char* time : {"20", "25", "40", "60"}) EXPECT_FALSE(timeline.IsCommitted(time));
  EXPECT_TRUE(timeline.AsOf("30").IsCommitted("30"));
  EXPECT_FALSE(timeline.AsOf("30").IsCommitted("50"));
  EXPECT_TRUE(timeline.AsOf("06").IsCommitted("05"));
  EXPECT_FALSE(timeline.AsOf("06").AsOf("99").IsCommitted("07"));
}

TEST_F(Timelines, HaveArchivedNothingBeforeTheFirstCommit) {
  Configure(9);
  PutInstants({"20.deltacommit.requested"});
  EXPECT_FALSE(Load().IsCommitted("10"));
}

TEST_F(Timelines, TakeTheSchemaFromTheLastWriteThatHasOne) {
  Configure(9, "hoodie.table.create.schema=created");
  EXPECT_EQ(Unwrap(Load().ReadAvroSchema()), "created");
  const auto put = [&](const std::string& name, const CommitMetadata& metadata) {
    Put(".hoodie/timeline/" + name, Unwrap(SerializeCommitMetadata(metadata, Action::kCommit)));
  };
  Put(".hoodie/timeline/10_11.commit", "Obj\x01 cut short");
  put("20_39.deltacommit", {.schema = "completed last"});
  put("30_31.deltacommit", {.schema = "requested last"});
  put("40_41.commit", {.operation = "COMPACT", .schema = "stale"});
  put("50_51.deltacommit", {.operation = "DELETE", .schema = R"("null")"});
  put("60.deltacommit.inflight", {.schema = "pending"});
  EXPECT_EQ(Unwrap(Load().ReadAvroSchema()), "completed last");
  EXPECT_ERROR(Load().AsOf("10").ReadAvroSchema(), "10_11.commit: ");
}

class Slices : public TableTest {
 protected:
  void PutFiles(const Texts& names) const {
    ASSERT_OK(CreatePartition(table_, "p", "10"));
    for (const std::string& name : names) Put("p/" + name);
  }

  Texts Snapshot(std::string_view as_of = "99") const {
    Texts slices;
    for (const FileSlice& slice : Unwrap(ListFileSlices(Load().AsOf(as_of)))) {
      slices.push_back(slice.base_file ? slice.base_file->name : "-");
      for (const DataFile& log : slice.log_files) slices.back() += " " + log.name;
    }
    return slices;
  }
};

TEST_F(Slices, AttachLogsByCompletionTime) {
  Configure(9);
  PutInstants({"10_11.deltacommit", "20_21.deltacommit", "25_45.deltacommit",
               "30.compaction.inflight", "50.deltacommit.inflight", "60_61.deltacommit"});
  PutFiles({"f_0_10.parquet", ".f_20.log.1", ".f_25.log.1", "f_0_30.parquet", ".f_50.log.1",
            ".f_60.log.10", ".f_60.log.2", ".g_20.log.1", ".h_50.log.1", "i_0_50.parquet"});
  EXPECT_THAT(Snapshot(),
              ElementsAre("f_0_10.parquet .f_20.log.1 .f_25.log.1 .f_60.log.2 .f_60.log.10",
                          "- .g_20.log.1"));
  PutInstants({"30_70.commit"});
  EXPECT_THAT(Snapshot(),
              ElementsAre("f_0_30.parquet .f_25.log.1 .f_60.log.2 .f_60.log.10", "- .g_20.log.1"));
  EXPECT_THAT(Snapshot("20"), ElementsAre("f_0_10.parquet .f_20.log.1", "- .g_20.log.1"));
}

TEST_F(Slices, OfVersion6SpanAPendingCompaction) {
  Configure(6);
  PutInstants({"10.deltacommit", "30.compaction.requested", "40.deltacommit.inflight"});
  PutFiles({"f_0_10.parquet", ".f_10.log.1", ".f_30.log.1", "f_0_30.parquet", ".g_40.log.1"});
  EXPECT_THAT(Snapshot(), ElementsAre("f_0_10.parquet .f_10.log.1 .f_30.log.1"));
  PutInstants({"30.commit"});
  EXPECT_THAT(Snapshot(), ElementsAre("f_0_30.parquet .f_30.log.1"));
}

TEST_F(Slices, TakeTheAttemptThatTheCommitNames) {
  Configure(9);
  PutFiles({"f_1_10.parquet", "f_2_10.parquet", "f_3_10.parquet"});
  Put(".hoodie/timeline/10_11.commit",
      R"({"partitionToWriteStats":{"p":[{"path":"p/f_2_10.parquet"}]}})");
  EXPECT_THAT(Snapshot(), ElementsAre("f_2_10.parquet"));
}

TEST_F(Slices, AreFoundOnlyInPartitionsEvenNestedOnes) {
  Configure(9);
  PutInstants({"10_11.commit"});
  PutFiles({"f_0_10.parquet", "q/g_0_10.parquet", "stray/h_0_10.parquet"});
  ASSERT_OK(CreatePartition(table_, "p/q", "10"));
  EXPECT_THAT(Snapshot(), ElementsAre("f_0_10.parquet", "g_0_10.parquet"));
  EXPECT_EQ(test::ReadWholeFile(table_.Path("p/q/.hoodie_partition_metadata")),
            "commitTime=10\npartitionDepth=2\n");
}

}  // namespace
}  // namespace varlake::hudi
