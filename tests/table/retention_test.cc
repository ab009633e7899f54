#include "upkeep_fixture.h"
#include "varlake/changes.h"
#include "varlake/hudi/archive.h"
#include "varlake/hudi/avro_container.h"
#include "varlake/hudi/file_name.h"
#include "varlake/table/upkeep/clean.h"
#include "varlake/table/write/write.h"

namespace varlake::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

const CleanOptions kOneCommit = {.retention = {.commits = 1}};

WriteOptions CopyOnWrite(UpkeepOptions upkeep = {}) {
  WriteOptions options = Keyed(upkeep);
  options.type = TableType::kCopyOnWrite;
  options.cdc = ChangeLogging::kOpKeyOnly;
  return options;
}

/// Gives the instants.
Lines WriteVersions(const TestTable& table, int first, int end, const WriteOptions& options = {}) {
  Lines instants;
  for (int version = first; version < end; ++version) {
    const WriteSummary summary = table.Write(Documents(0, 2, version), options);
    EXPECT_THAT(summary.warnings, IsEmpty());
    instants.push_back(summary.instant);
  }
  return instants;
}

Result<Lines> VersionAsOf(const TestTable& table, const std::string& instant) {
  ScanOptions options{.select = "v", .where = "id = 0"};
  options.as_of = instant;
  return table.TryScan(options);
}

Lines Version(int64_t version) { return {fmt::format(R"({{"v":{}}})", version)}; }

Result<Lines> ChangesSince(const TestTable& table, const std::string& since) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, Changes(table.path(), {.since = since}));
  return JsonLinesOf(*reader);
}

std::vector<hudi::ArchivedInstant> Archived(const TestTable& table) {
  return Unwrap(
      hudi::ReadArchive(table.location(), table.Open()->config(), hudi::ArchiveContent::kPlans));
}

std::string FirstActiveWrite(const TestTable& table) {
  return table.Open()->timeline.CommittedWrites().at(0)->time;
}

TEST(Clean, LeavesEveryRetainedSnapshotAndChangeWhole) {
  for (const WriteOptions& options : {CopyOnWrite(), Keyed({.compact_logs = 2})}) {
    const TestTable table;
    const Lines instants = WriteVersions(table, 0, 9, options);
    const Lines files = table.DataFiles();
    EXPECT_THAT(Unwrap(Clean(table.path())).removed, IsEmpty());

    const CleanSummary planned =
        Unwrap(Clean(table.path(), {.retention = {.commits = 4}, .dry_run = true}));
    EXPECT_EQ(table.DataFiles(), files);
    const auto retained =
        std::ranges::lower_bound(instants, planned.retained_from) - instants.begin();
    const Lines changes = Unwrap(ChangesSince(table, instants.at(retained - 1)));

    const CleanSummary done = Unwrap(Clean(table.path(), {.retention = {.commits = 4}}));
    ASSERT_THAT(done.removed, Not(IsEmpty()));
    EXPECT_EQ(done.removed.size(), planned.removed.size());
    EXPECT_EQ(table.DataFiles().size(), files.size() - done.removed.size());
    for (int64_t i = retained; i < 9; ++i)
      EXPECT_EQ(Unwrap(VersionAsOf(table, instants[i])), Version(i));
    EXPECT_EQ(Unwrap(ChangesSince(table, instants[retained - 1])), changes);
    EXPECT_ERROR(VersionAsOf(table, instants[0]), "cleaning has removed");
    EXPECT_ERROR(ChangesSince(table, instants[0]), "cleaning has removed");
    EXPECT_EQ(Unwrap(Clean(table.path(), {.retention = {.commits = 4}})).instant, "");
  }
}

TEST(Clean, RemovesChangeFilesAndReplacedGroupsButNothingForeign) {
  const TestTable table;
  WriteVersions(table, 0, 3, CopyOnWrite());
  EXPECT_THAT(table.DataFiles(), Contains(EndsWith(".cdc")));
  const std::string clustered = Unwrap(Cluster(table.path(), "id")).instant;
  WriteWholeFile(table.path() + "/notes.parquet", "mine");
  const CleanSummary summary =
      Unwrap(Clean(table.path(), {.retention = {.time = std::chrono::seconds(0)}}));
  EXPECT_THAT(table.DataFiles(), ElementsAre(HasSubstr(clustered), "notes.parquet"));

  const auto after = table.Open();
  const hudi::Datum record = Unwrap(hudi::ReadAvroContainer(
      ReadWholeFile(after->timeline.PathOf(after->timeline.instants().back()))));
  EXPECT_EQ(record["startCleanTime"].text(), summary.instant);
  EXPECT_EQ(record["earliestCommitToRetain"].text(), clustered);
  EXPECT_EQ(record["totalFilesDeleted"].integer(), std::ssize(summary.removed));
  EXPECT_EQ(record["partitionMetadata"][""]["successDeleteFiles"].items().at(0).text(),
            summary.removed.at(0).path);
}

TEST(Clean, KeepsTheSnapshotAsOfTheCutoffAndWhatEitherRuleAsksFor) {
  const TestTable table;
  const Lines instants = WriteVersions(table, 0, 6, CopyOnWrite());
  const auto snapshot = table.Open();
  const auto earliest = [&](Retention retention, const std::string& cutoff) {
    const auto now =
        Unwrap(hudi::ParseInstantTime(cutoff, hudi::TimeZone::kUtc)) + std::chrono::days(7);
    return Unwrap(Cleaning::Plan(*snapshot, Unwrap(ListUnusedFiles(*snapshot)), retention, now))
        .plan.earliest_retained.time;
  };
  const std::chrono::days week(7);
  EXPECT_EQ(earliest({.time = week}, instants[0]), "");
  EXPECT_EQ(earliest({.time = week}, snapshot->timeline.FindWrite(instants[3])->completion_time),
            instants[3]);
  EXPECT_EQ(earliest({.time = week, .commits = 1}, instants[3]), instants[3]);
  EXPECT_EQ(earliest({.time = week, .commits = 4}, instants[3]), instants[2]);
  EXPECT_EQ(earliest({.commits = 7}, instants[3]), "");
}

TEST(Clean, HonoursSavepointsAndPendingWrites) {
  const TestTable table;
  const Lines instants = WriteVersions(table, 0, 7, CopyOnWrite());
  WriteWholeFile(TimelinePath(table, instants[1] + "_" + instants[2] + ".savepoint"), "");
  const std::string pending = table.Open()->timeline.FindWrite(instants[4])->completion_time;
  WriteWholeFile(TimelinePath(table, pending + ".commit.requested"), "");
  ASSERT_OK(Clean(table.path(), kOneCommit));
  for (const int version : {0, 1, 2, 3, 4, 5, 6}) {
    const auto is_its_base = [&](const std::string& file) {
      return !file.starts_with('.') && file.find(instants[version] + ".") != std::string::npos;
    };
    EXPECT_EQ(std::ranges::any_of(table.DataFiles(), is_its_base), version != 0 && version != 2)
        << version;
  }
}

TEST(Clean, RefusesAPendingPlanThatNamesWhatTheTableNeeds) {
  const TestTable table;
  WriteVersions(table, 0, 1, Keyed());
  const Lines files = table.DataFiles();
  const auto killed = std::make_shared<FailingStorage>(1, FailingStorage::Fault::kForGood);
  const auto timeline =
      Unwrap(hudi::Timeline::Load({killed, table.path()}, table.Open()->config()));
  EXPECT_ERROR(hudi::RunClean(timeline, {.files = {{"", files}}}), "injected");
  EXPECT_ERROR(Clean(table.path()), "which the table still needs");
  EXPECT_THAT(table.Write(Documents(0, 1, 5)).warnings, ElementsAre(HasSubstr("cleaning failed")));
  EXPECT_THAT(table.DataFiles(), Contains(files[0]));
}

TEST(Clean, NeverFollowsAPendingPlanOutOfTheTable) {
  const TestTable table;
  WriteVersions(table, 0, 1, Keyed());
  const std::string outside = table.path() + "/../a_0-0-0_1.parquet";
  WriteWholeFile(outside, "");
  const auto killed = std::make_shared<FailingStorage>(1, FailingStorage::Fault::kForGood);
  const auto timeline =
      Unwrap(hudi::Timeline::Load({killed, table.path()}, table.Open()->config()));
  EXPECT_ERROR(hudi::RunClean(timeline, {.files = {{"..", {"a_0-0-0_1.parquet"}}}}), "injected");
  EXPECT_ERROR(Clean(table.path()), "not a data file of the table");
  EXPECT_TRUE(std::filesystem::exists(outside));
}

TEST(CleanAndArchive, CanBeKilledAnywhereAndAreFinishedByTheNext) {
  const TestTable original;
  WriteOptions options = CopyOnWrite({.active_commits = 1});
  const Lines instants = WriteVersions(original, 0, 1, options);
  options.upkeep.archive = false;
  WriteVersions(original, 1, 3, options);
  const Lines rows = KeptOf(original);
  KillAtEachStep(
      original, [](const auto& table) { return CleanTable(table, kOneCommit).status(); },
      [&](const TestTable& table) {
        EXPECT_EQ(KeptOf(table), rows);
        const Result<Lines> past = VersionAsOf(table, instants[0]);
        EXPECT_TRUE(past.ok() ? *past == Version(0)
                              : ErrorOf(past).find("cleaning has removed") != std::string::npos)
            << ErrorOf(past);
        ASSERT_OK(Clean(table.path(), kOneCommit));
        EXPECT_EQ(CountPending(table), 0);
        EXPECT_THAT(Archived(table), SizeIs(2));
        EXPECT_THAT(table.Open()->timeline.instants(), SizeIs(2));
        EXPECT_THAT(table.DataFiles(), Not(Contains(HasSubstr(instants[0]))));
      });
}

TEST(Archive, MergesLevelsAndKeepsThePastReadable) {
  const TestTable table;
  const Lines instants =
      WriteVersions(table, 0, 14, Keyed({.compact_logs = 7, .active_commits = 1}));
  EXPECT_THAT(table.Open()->timeline.instants(), SizeIs(1));
  const auto archived = Archived(table);
  ASSERT_THAT(archived, SizeIs(14));
  EXPECT_EQ(Unwrap(hudi::ParseCommitMetadata(archived[8].metadata)).operation, "COMPACT");
  EXPECT_THAT(Unwrap(hudi::ReadAvroContainer(archived[8].plan))["operations"].items(), SizeIs(1));
  EXPECT_EQ(archived[7].plan, "");

  EXPECT_EQ(ReadWholeFile(TimelinePath(table, "history/_version_")), "13");
  const hudi::Datum manifest =
      Unwrap(hudi::ParseJson(ReadWholeFile(TimelinePath(table, "history/manifest_13"))));
  const hudi::Datum::Items& files = manifest["files"].items();
  ASSERT_THAT(files, SizeIs(4));
  const std::string merged =
      fmt::format("{}_{}_1.parquet", instants[0], archived[10].instant.completion_time);
  EXPECT_EQ(files[0]["fileName"].text(), merged);
  EXPECT_EQ(files[0]["fileLen"].integer(),
            std::ssize(ReadWholeFile(TimelinePath(table, "history/" + merged))));
  // Those files, three manifests and the version.
  EXPECT_THAT(Unwrap(LocalStorage()->List(TimelinePath(table, "history"))), SizeIs(8));

  for (const int i : {0, 6, 7, 13}) EXPECT_EQ(Unwrap(VersionAsOf(table, instants[i])), Version(i));
  EXPECT_THAT(Unwrap(ChangesSince(table, "earliest")), SizeIs(28));
  WriteWholeFile(TimelinePath(table, "history/_version_"), "");
  EXPECT_THAT(Archived(table), SizeIs(14));
  WriteWholeFile(TimelinePath(table, "history/manifest_13"), R"({"files":[{"fileName":"../x"}]})");
  EXPECT_ERROR(VersionAsOf(table, instants[0]), "is not the name of an archive file");
}

TEST(Archive, WaitsUntilReplacedFilesAreCleaned) {
  const TestTable table;
  WriteVersions(table, 0, 2, Keyed({.active_commits = 1}));
  const std::string clustered = Unwrap(Cluster(table.path(), "id")).instant;
  const Lines later = WriteVersions(table, 2, 5);
  EXPECT_EQ(FirstActiveWrite(table), clustered);
  EXPECT_GT(Unwrap(Clean(table.path(), kOneCommit)).archived_instants, 0);
  EXPECT_EQ(FirstActiveWrite(table), later.back());
  // The clean itself stays, to say what is gone.
  WriteVersions(table, 5, 8);
  EXPECT_ERROR(VersionAsOf(table, clustered), "cleaning has removed");
  EXPECT_EQ(table.Rows({.select = "v", .where = "id = 0"}), Version(7));
}

TEST(Archive, RetiresReplacedGroupsOnceItHasWaitedLongEnough) {
  const TestTable original;
  const Lines instants = WriteVersions(original, 0, 2, Keyed({.active_commits = 1}));
  const std::string clustered = Unwrap(Cluster(original.path(), "id")).instant;
  const Lines later = WriteVersions(original, 2, 7, Keyed({.archive = false}));
  const Lines changes = Unwrap(ChangesSince(original, "earliest"));
  const auto expect_whole = [&](const TestTable& table) {
    std::filesystem::remove(table.location().MetaPath(".aux/varlake/slices"));
    EXPECT_THAT(table.Open()->slices, SizeIs(1));
    EXPECT_EQ(table.Rows({.select = "v", .where = "id = 0"}), Version(6));
  };
  KillAtEachStep(
      original, [](const auto& table) { return CleanTable(table, {}).status(); }, expect_whole);

  ASSERT_OK(Clean(original.path()));
  EXPECT_EQ(FirstActiveWrite(original), later.back());
  expect_whole(original);
  EXPECT_EQ(Unwrap(VersionAsOf(original, instants[0])), Version(0));
  EXPECT_EQ(Unwrap(VersionAsOf(original, clustered)), Version(1));
  EXPECT_EQ(Unwrap(ChangesSince(original, "earliest")), changes);

  const auto retirement = HasSubstr(hudi::kRetirementToken);
  ASSERT_OK(Clean(original.path(), kOneCommit));
  EXPECT_THAT(original.DataFiles(), Contains(retirement));
  EXPECT_THAT(original.DataFiles(), Not(Contains(HasSubstr(instants[0]))));
  ASSERT_OK(Clean(original.path(), kOneCommit));
  EXPECT_THAT(original.DataFiles(), Not(Contains(retirement)));
  expect_whole(original);
}

TEST(Archive, NeverPassesWhatIsNotCommitted) {
  for (const std::string obstacle : {"pending", "savepoint", "stray file"}) {
    SCOPED_TRACE(obstacle);
    const TestTable table;
    const Lines instants = WriteVersions(table, 0, 3, Keyed());
    const std::string between = table.Open()->timeline.FindWrite(instants[1])->completion_time;
    if (obstacle == "pending") {
      WriteWholeFile(TimelinePath(table, between + ".deltacommit.requested"), "");
    } else if (obstacle == "savepoint") {
      WriteWholeFile(TimelinePath(table, instants[1] + "_" + between + ".savepoint"), "");
    } else {
      WriteWholeFile(table.path() + "/" + hudi::BaseFileName{"stray", between}.ToString(), "");
    }
    WriteVersions(table, 3, 5, Keyed({.active_commits = 1}));
    EXPECT_EQ(FirstActiveWrite(table), instants[1]);
    EXPECT_THAT(table.Rows(), SizeIs(2));
  }
}

TEST(AutomaticUpkeep, KeepsATableHealthyByItsDefaults) {
  const TestTable table;
  const Lines instants = WriteVersions(table, 0, 20, Keyed());
  EXPECT_THAT(table.Open()->slices.at(0).log_files, SizeIs(19));
  WriteVersions(table, 20, 30);
  EXPECT_THAT(table.Open()->slices.at(0).log_files, SizeIs(9));
  EXPECT_THAT(table.Open()->timeline.instants(), SizeIs(20));
  EXPECT_EQ(Unwrap(VersionAsOf(table, instants[0])), Version(0));
}

TEST(AutomaticUpkeep, ListsNoDataFilesOfALongHistory) {
  struct Watching : FailingStorage {
    Watching() : FailingStorage(INT_MAX, Fault::kForGood) {}
    Result<std::vector<FileEntry>> List(const std::string& path) override {
      listings += static_cast<int>(path.ends_with("table/p=p0"));
      return FailingStorage::List(path);
    }
    int listings = 0;
  };
  const TestTable table;
  WriteOptions options = Keyed({.compact_logs = 3, .retention = {.time = std::chrono::years(100)}});
  options.partition_by = "p";
  WriteVersions(table, 0, 14, options);
  const auto storage = std::make_shared<Watching>();
  for (int version = 14; version < 18; ++version) {
    ASSERT_OK(WriteTable({storage, table.path()}, {table.Input(Documents(0, 2, version))}, {}));
    const auto paths = [](const std::vector<hudi::FileSlice>& slices) {
      Lines all;
      for (const hudi::FileSlice& slice : slices) {
        all.push_back(fmt::format("{} {}", slice.base_file->path, slice.base_file->size));
        for (const auto& log : slice.log_files)
          all.push_back(fmt::format("{} {}", log.path, log.size));
      }
      return all;
    };
    EXPECT_EQ(paths(table.Open()->slices),
              paths(Unwrap(hudi::ListFileSlices(table.Open()->timeline))));
  }
  EXPECT_EQ(storage->listings, 0);
  ASSERT_OK(CleanTable({storage, table.path()}, {}));
  EXPECT_GT(storage->listings, 0);
}

TEST(AutomaticUpkeep, FollowsWhatTheTableRemembersUnlessAWriteSaysOtherwise) {
  const TestTable table;
  WriteVersions(table, 0, 1,
                Keyed({.compact_logs = 1, .retention = {.commits = 1}, .active_commits = 1}));
  WriteVersions(table, 1, 4, Keyed({.compact = false, .clean = false, .archive = false}));
  EXPECT_THAT(table.DataFiles(), SizeIs(4));
  EXPECT_THAT(Archived(table), IsEmpty());
  WriteVersions(table, 4, 5, Keyed({.clean = false}));
  EXPECT_THAT(table.DataFiles(), SizeIs(6));
  WriteVersions(table, 5, 6);
  // The compacted base, and the base and log that this write's changes are read from.
  EXPECT_THAT(table.DataFiles(), SizeIs(3));
  EXPECT_THAT(table.Open()->timeline.CommittedWrites(), SizeIs(1));
  EXPECT_TRUE(
      IsUsageError(table.TryWrite(Documents(0, 1, 9), Keyed({.active_commits = 0})).status()));
}

}  // namespace
}  // namespace varlake::test
