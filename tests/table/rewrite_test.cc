
#include "upkeep_fixture.h"
#include "varlake/changes.h"
#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/service_plans.h"
#include "varlake/table/read/data_file.h"
#include "varlake/table/read/position_merge.h"

namespace varlake::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr Resources kLittleMemory = {.threads = 3, .memory_limit = 1 << 20};

ColumnarFile FirstBase(const TestTable& table,
                       const std::shared_ptr<ReadMeter>& meter = std::make_shared<ReadMeter>()) {
  const hudi::DataFile base = table.Open()->slices.at(0).base_file.value();
  return Unwrap(OpenDataFile({LocalStorage(), base.path, 0, base.size}, meter));
}

/// Only of Parquet, as the Vortex reader joins small stripes.
void ExpectMoreRowGroupsThan(size_t count, const TestTable& table) {
  if (TestedFormat() != FileFormat::kVortex) EXPECT_GT(FirstBase(table).row_groups.size(), count);
}

/// The paths that are shredded in the first base file.
Lines TypedLeaves(const TestTable& table) {
  const auto meter = std::make_shared<ReadMeter>();
  const ColumnarFile file = FirstBase(table, meter);
  // A Vortex file shows its leaves only as they are read.
  std::vector<ColumnUse> uses;
  for (const auto& field : file.schema->fields()) uses.push_back({.column = {field->name()}});
  Unwrap(Unwrap(file.row_groups.at(0)->Read(uses, 1))->Next());
  Lines leaves;
  for (const auto& [path, bytes] : meter->columns()) {
    if (path.ends_with("typed_value")) leaves.push_back(path);
  }
  return leaves;
}

hudi::Datum Record(const TestTable& table, const std::string& name) {
  return Unwrap(hudi::ReadAvroContainer(ReadWholeFile(TimelinePath(table, name))));
}

void ExpectSortedByN(const TestTable& table, size_t rows) {
  std::vector<int> values;
  for (const std::string& row : Unwrap(table.TryScan({.select = "data:n::int as n"}))) {
    values.push_back(std::stoi(row.substr(row.find(':') + 1)));
  }
  EXPECT_EQ(values.size(), rows);
  EXPECT_TRUE(std::ranges::is_sorted(values));
}

TEST(Compact, MergesLogsKeepsRowsAndRecordsItAsJavaDoes) {
  const TestTable table;
  WriteOptions options = Keyed();
  options.partition_by = "p";
  const std::string first = table.Write(Documents(0, 10, 1), options).instant;
  table.Write({Documents(2, 3, 2)[0], Documents(4, 5, 2)[0]});
  ASSERT_OK(Delete(table.path(), "id = 6"));
  const Lines before = KeptOf(table);
  const hudi::FileSlice logged = table.Open()->slices[0];
  const std::string last = table.Open()->timeline.LatestTime();

  const RewriteSummary summary = Unwrap(Compact(table.path()));
  EXPECT_EQ(summary.rows, 4);
  EXPECT_EQ(summary.files_read, 3);
  EXPECT_EQ(summary.files_written, 1);
  EXPECT_EQ(KeptOf(table), before);
  EXPECT_THAT(Unwrap(JsonLinesOf(*Unwrap(Changes(table.path(), {.since = last})))), IsEmpty());

  const auto after = table.Open();
  EXPECT_THAT(after->slices[0].log_files, IsEmpty());
  EXPECT_EQ(after->slices[1].base_instant_time, first);
  EXPECT_THAT(table.Rows({.select = "_hoodie_file_name as f", .where = "id = 0"}),
              ElementsAre(HasSubstr(summary.instant)));
  const hudi::Instant& instant = after->timeline.instants().back();
  EXPECT_EQ(instant.action, hudi::Action::kCommit);
  const hudi::CommitMetadata commit = Unwrap(after->timeline.ReadCommit(instant));
  EXPECT_TRUE(commit.compacted);
  EXPECT_EQ(commit.stats.at(0).previous_commit, first);
  EXPECT_EQ(ReadWholeFile(TimelinePath(table, summary.instant + ".compaction.inflight")), "");
  const hudi::Datum plan = Record(table, summary.instant + ".compaction.requested");
  EXPECT_EQ(plan["version"].integer(), 2);
  const hudi::Datum& operation = plan["operations"].items().at(0);
  EXPECT_EQ(operation["dataFilePath"].text(), logged.base_file.value().name);
  EXPECT_EQ(operation["deltaFilePaths"].items().at(1).text(), logged.log_files[1].name);

  EXPECT_EQ(Unwrap(Compact(table.path())).instant, "");
}

TEST(Compact, AFileGroupWithoutRowsGetsAnEmptyBaseFile) {
  const TestTable table;
  table.Write(Documents(0, 5, 1), Keyed());
  ASSERT_OK(Delete(table.path(), "true"));
  ASSERT_OK(Compact(table.path()));
  EXPECT_EQ(StartsOf(FirstBase(table).row_groups).back(), 0);
  EXPECT_THAT(table.Rows(), IsEmpty());
  ASSERT_OK(Cluster(table.path(), "id"));
  EXPECT_THAT(table.Open()->slices, IsEmpty());
}

TEST(Compact, RewritesABaseFileOnlyIfItsLayoutIsNotTheOneAskedFor) {
  const TestTable table;
  WriteOptions options = Keyed();
  options.documents.schema =
      "id int, v int, s struct<inner: variant>, a array<variant>, m map<string, variant>";
  table.Write({R"({"id":1,"v":1,"s":{"inner":{"k":"x"}},"a":[{"k":"y"},null],"m":{"z":{"k":3}}})",
               R"({"id":2,"v":1,"s":null})"},
              options);
  const Lines before = KeptOf(table);
  const Lines inferred = TypedLeaves(table);
  const struct {
    Lines shredding;
    bool rewrites;
    size_t typed_leaves;
  } steps[] = {
      {{}, false, 3},          {{"auto"}, false, 3},     {{"off"}, true, 0},
      {{"off"}, false, 0},     {{}, false, 0},           {{"off", "s.inner=k string"}, true, 1},
      {{"k bigint"}, true, 3}, {{"k bigint"}, false, 3}, {{"auto"}, true, 3}};
  for (const auto& step : steps) {
    SCOPED_TRACE(::testing::PrintToString(step.shredding));
    EXPECT_EQ(Unwrap(Compact(table.path(), {.shredding = step.shredding})).files_written,
              step.rewrites ? 1 : 0);
    EXPECT_THAT(TypedLeaves(table), SizeIs(step.typed_leaves));
    EXPECT_EQ(KeptOf(table), before);
  }
  EXPECT_EQ(TypedLeaves(table), inferred);
  EXPECT_TRUE(IsUsageError(Compact(table.path(), {.shredding = {"id=off"}}).status()));
}

TEST(Compact, DerivesTheLayoutFromTheRowsAsTheyAreNow) {
  const TestTable table;
  table.Write({R"({"id":1,"v":1,"old":1})"}, Keyed());
  table.Write({R"({"id":1,"v":2,"new":1})"});
  ASSERT_OK(Compact(table.path()));
  EXPECT_THAT(TypedLeaves(table), Contains("data.typed_value.new.typed_value"));
  EXPECT_THAT(TypedLeaves(table), Not(Contains("data.typed_value.old.typed_value")));
}

TEST(Compact, StreamsRowGroupsOfManyBatchesThatDoNotFitInMemory) {
  const TestTable table;
  table.Write(Documents(0, 1500, 1, 7000), Keyed());
  table.Write(Documents(500, 1200, 2, 10));
  ASSERT_OK(Delete(table.path(), "id % 7 = 0"));
  const Lines before = KeptOf(table);
  ASSERT_OK(Compact(table.path(), {.resources = kLittleMemory}));
  ExpectMoreRowGroupsThan(10, table);
  EXPECT_THAT(TypedLeaves(table), Contains("data.typed_value.text.typed_value"));
  EXPECT_TRUE(KeptOf(table) == before);
}

TEST(Rewrites, LeaveThePendingCompactionOfAnotherEngineAlone) {
  const TestTable table;
  WriteOptions options = Keyed();
  options.partition_by = "p";
  table.Write(Documents(0, 6, 1), options);
  table.Write(Documents(0, 6, 2));
  const auto planned = table.Open();
  const std::string time =
      Unwrap(hudi::InstantTimeAfter(planned->timeline.LatestTime(), {}, hudi::TimeZone::kUtc));
  WriteWholeFile(TimelinePath(table, time + ".compaction.requested"),
                 Unwrap(hudi::SerializeCompactionPlan({planned->slices.data()}, {})));
  const Lines before = KeptOf(table);

  const RewriteSummary summary = Unwrap(Compact(table.path()));
  EXPECT_EQ(summary.files_written, 1);
  EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("another engine")));
  ASSERT_OK(Cluster(table.path(), "data:n"));
  ASSERT_OK(Clean(table.path(), {.retention = {.commits = 1}}));
  EXPECT_EQ(CountPending(table), 1);
  EXPECT_EQ(table.Open()->slices[0].file_id, planned->slices[0].file_id);
  EXPECT_THAT(table.Open()->slices[0].log_files, SizeIs(1));
  EXPECT_EQ(KeptOf(table), before);
}

TEST(Rewrites, AreAllOrNothingAndTheNextWriterClearsTheRemains) {
  const TestTable original;
  original.Write(Documents(0, 6, 1), Keyed());
  original.Write(Documents(0, 3, 2));
  const Lines before = KeptOf(original);
  const auto check = [&](const TestTable& table) {
    EXPECT_EQ(KeptOf(table), before);
    const bool is_done = table.Open()->slices.at(0).log_files.empty();
    table.Write(Documents(0, 1, 3));
    EXPECT_EQ(CountPending(table), 0);
    EXPECT_THAT(table.DataFiles(), SizeIs(is_done ? 4 : 3));
  };
  const RewriteOptions options{.resources = {.threads = 1}};
  KillAtEachStep(
      original, [&](const auto& table) { return CompactTable(table, options).status(); }, check);
  KillAtEachStep(
      original, [&](const auto& table) { return ClusterTable(table, "id", options).status(); },
      check);
}

TEST(Cluster, SortsAPathWithoutACastByKindAndThenByValue) {
  const Lines sorted = {"null",
                        "false",
                        "true",
                        "-1e300",
                        "-2.5",
                        "-2",
                        "0",
                        "0.5",
                        "9",
                        "10",
                        "1.5e1",
                        "9007199254740992",
                        "9007199254740993",
                        "9223372036854775807",
                        R"("")",
                        R"("10")",
                        R"("9")",
                        R"("é")",
                        "[1]"};
  Lines documents;
  Lines expected = {R"({"id":-1})"};
  for (size_t i = 0; i < sorted.size(); ++i) {
    documents.insert(documents.begin(), fmt::format(R"({{"id":{},"x":{}}})", i, sorted[i]));
    expected.push_back(fmt::format(R"({{"id":{}}})", i));
  }
  documents.push_back(expected[0]);
  const TestTable table;
  table.Write(documents, {.key = "id"});
  ASSERT_OK(Cluster(table.path(), "data:x"));
  EXPECT_EQ(Unwrap(table.TryScan({.select = "id"})), expected);
}

TEST(Cluster, MergesEachPartitionAndRecordsItAsJavaDoes) {
  const TestTable table;
  WriteOptions options = Keyed();
  options.partition_by = "p";
  table.Write(Documents(0, 10, 1), options);
  WriteOptions apart;
  apart.file_bytes = 4096;
  table.Write(Documents(8, 20, 2), apart);
  const auto old = table.Open();
  ASSERT_GT(old->slices.size(), 2U);
  const Lines before = KeptOf(table);

  const RewriteSummary summary = Unwrap(Cluster(table.path(), "v, -id", {.shredding = {"off"}}));
  EXPECT_EQ(KeptOf(table), before);
  EXPECT_THAT(table.Open()->slices, SizeIs(2));
  EXPECT_THAT(TypedLeaves(table), IsEmpty());
  EXPECT_THAT(Unwrap(table.TryScan({.select = "id", .where = "p = 'p0' and id between 4 and 10"})),
              ElementsAre(R"({"id":6})", R"({"id":4})", R"({"id":10})", R"({"id":8})"));
  EXPECT_EQ(table.Open()->timeline.instants().back().action, hudi::Action::kReplaceCommit);
  const hudi::Datum plan = Record(table, summary.instant + ".clustering.requested");
  const hudi::Datum::Items& groups = plan["clusteringPlan"]["inputGroups"].items();
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[0]["slices"].items().at(0)["dataFilePath"].text(),
            "file:" + old->slices[0].base_file.value().path);
  EXPECT_EQ(table.Write(Documents(0, 20, 3)).updated, 20);
}

TEST(Cluster, SortsOnDiskAndLeavesRowGroupsThatRangesSkipEvenAfterCompaction) {
  const TestTable table;
  table.Write(Documents(0, 2500, 1, 3000), Keyed());
  const Lines before = KeptOf(table);
  ASSERT_OK(Cluster(table.path(), "data:n", {.resources = kLittleMemory}));
  EXPECT_TRUE(KeptOf(table) == before);
  ExpectSortedByN(table, 2500);
  const auto reader = Unwrap(Scan({table.path()}, {.where = "data:n::int between 500 and 600"}));
  EXPECT_THAT(Unwrap(JsonLinesOf(*reader)), Not(IsEmpty()));
  EXPECT_LE(reader->statistics().row_groups.read, 2);
  EXPECT_GT(reader->statistics().row_groups.total, 50);

  ASSERT_OK(Delete(table.path(), "id = 5"));
  ASSERT_OK(Compact(table.path()));
  ExpectSortedByN(table, 2499);
  ExpectMoreRowGroupsThan(5, table);
}

TEST(Cluster, RefusesWhatItCannotSortOrWouldLose) {
  const TestTable table;
  EXPECT_ERROR(Cluster(table.path(), "id"), "no such table");
  EXPECT_FALSE(std::filesystem::exists(table.path()));
  table.Write({R"({"id":1,"a":[1],"v":{"x":"y"}})"},
              {.key = "id", .documents = {.schema = "id int, a array<int>, v variant"}});
  for (const char* by : {"", "nothing", "a", "id,"}) {
    EXPECT_TRUE(IsUsageError(Cluster(table.path(), by).status())) << by;
  }
  EXPECT_ERROR(Cluster(table.path(), "v:x::int"), "INVALID_VARIANT_CAST");
  EXPECT_EQ(CountPending(table), 0);
  WriteWholeFile(TimelinePath(table, "99990101000000000.deltacommit.requested"), "");
  EXPECT_ERROR(Cluster(table.path(), "id"), "would lose its updates");
}

}  // namespace
}  // namespace varlake::test
