#include "varlake/hudi/transaction.h"

#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include <thread>

#include "fixtures.h"
#include "support/failing_storage.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/log_writer.h"
#include "varlake/util/hash.h"

namespace varlake::hudi {
namespace {

using test::FailingStorage;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Writes a log that deletes the key "k".
Result<WriteStat> WriteLog(Transaction& write, const std::string& partition,
                           const std::string& id) {
  const std::string name = LogFileName{id, write.instant_time()}.ToString();
  ARROW_ASSIGN_OR_RAISE(const auto log, write.CreateFile(partition, name));
  ARROW_RETURN_NOT_OK(AppendDeleteBlock(*log, {write.instant_time(), "schema"}, partition,
                                        std::vector<DeletedKey>{{"k"}}));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, log->Tell());
  ARROW_RETURN_NOT_OK(log->Close());
  return WriteStat{.partition = partition,
                   .file_id = id,
                   .path = JoinPath(partition, name),
                   .file_size = size,
                   .num_deletes = 1,
                   .log = WriteStat::Log{.log_files = {name}}};
}

Status WriteTwoLogs(const Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const auto write, Transaction::Begin(timeline, {}));
  for (const char* id : {"f", "g"}) {
    ARROW_ASSIGN_OR_RAISE(const WriteStat stat, WriteLog(*write, "p=1", id));
    write->AddStat(stat);
  }
  const Status status = write->Commit({}).status();
  if (IsCommitOutcomeUnknown(status)) EXPECT_ERROR(write->Abort(), "may be committed");
  return status;
}

class Transactions : public TableTest {
 protected:
  void SetUp() override { Reset(); }

  void Reset() const {
    std::filesystem::remove_all(table_.base_path);
    Configure(9, "hoodie.table.timeline.timezone=UTC");
  }

  Timeline LoadThrough(std::shared_ptr<Storage> storage) const {
    return LoadTimeline({std::move(storage), table_.base_path});
  }

  Texts FileIds() const {
    Texts ids;
    for (const FileSlice& slice : Unwrap(ListFileSlices(Load()))) ids.push_back(slice.file_id);
    return ids;
  }

  void Recover() const {
    const Timeline timeline = Load();
    for (const Instant& instant : timeline.instants()) {
      if (instant.is_completed()) continue;
      EXPECT_TRUE(Unwrap(WasBegunByVarlake(timeline, instant)));
      EXPECT_OK(RollBack(timeline, instant));
    }
    EXPECT_OK(Heartbeat::RemoveLeftovers(timeline));
  }

  /// A partition, once made, stays.
  void ExpectNoTrace() const {
    EXPECT_THAT(Files(), ::testing::IsSubsetOf(
                             {".hoodie/hoodie.properties", "p=1/.hoodie_partition_metadata"}));
  }
};

TEST_F(Transactions, PublishInOneStepWhileTheClockRunsBackwards) {
  PutInstants({"20300101000000000_20300101000000999.deltacommit"});
  TimePoint now = Unwrap(ParseInstantTime("20290101000000000", TimeZone::kUtc));
  const auto write = Unwrap(Transaction::Begin(
      Load(), {.action = Action::kCommit, .clock = [&] { return now -= std::chrono::hours(1); }}));
  const WriteStat stat = Unwrap(WriteLog(*write, "p=1", "f"));
  write->AddStat(stat);
  ASSERT_OK(WriteLog(*write, "p=1", "abandoned"));
  EXPECT_THAT(Files(), ::testing::Contains(".hoodie/.temp/20300101000001000/" + stat.path +
                                           ".marker.CREATE"));
  EXPECT_THAT(FileIds(), IsEmpty());

  const Instant done = Unwrap(write->Commit({.schema = "s", .extra = {{"a", "b"}}}));
  EXPECT_THAT(
      Files(),
      ElementsAre(".hoodie/hoodie.properties",
                  ".hoodie/timeline/20300101000000000_20300101000000999.deltacommit",
                  ".hoodie/timeline/20300101000001000.commit.requested",
                  ".hoodie/timeline/20300101000001000.inflight",
                  ".hoodie/timeline/20300101000001000_20300101000001001.commit",
                  "p=1/.f_20300101000001000.log.1_0-0-0", "p=1/.hoodie_partition_metadata"));
  const Timeline timeline = Load();
  const std::string checksum =
      fmt::format("{:016x}", HashBytes(test::ReadWholeFile(table_.Path(stat.path))));
  EXPECT_EQ(Unwrap(timeline.ReadCommit(done)),
            (CommitMetadata{
                "UPSERT", {stat}, "s", {{"a", "b"}, {"varlake.xxh3." + stat.path, checksum}}}));
  const auto blocks = Unwrap(ListLogBlocks(timeline, Unwrap(ListFileSlices(timeline)).at(0)));
  EXPECT_EQ(Unwrap(ReadDeleteBlock(*table_.storage, blocks.at(0))).at(0).key, "k");
  EXPECT_ERROR(write->Commit({}), "no longer inflight");
  EXPECT_ERROR(RollBack(timeline, done.In(State::kInflight)), "not a pending write");
}

TEST_F(Transactions, ReplaceFileGroupsFromSeveralThreads) {
  ASSERT_OK(WriteTwoLogs(Load()));
  const auto write =
      Unwrap(Transaction::Begin(Load(), {Action::kReplaceCommit, "INSERT_OVERWRITE"}));
  EXPECT_TRUE(Unwrap(WasBegunByVarlake(Load(), Load().instants().back())));
  EXPECT_THAT(test::ReadWholeFile(Load().PathOf(Load().instants().back())),
              ::testing::HasSubstr(R"("name":"HoodieCommitMetadata")"));
  std::vector<std::thread> threads;
  for (const char* id : {"h", "i", "j"}) {
    threads.emplace_back([&, id] { write->AddStat(Unwrap(WriteLog(*write, "p=2", id))); });
  }
  for (std::thread& thread : threads) thread.join();
  ASSERT_OK(write->Commit({.replaced_file_ids = {{"p=1", {"f"}}}}));
  EXPECT_THAT(FileIds(), ElementsAre("g", "h", "i", "j"));
}

TEST_F(Transactions, AreAllOrNothingWhereverStorageFails) {
  using Fault = FailingStorage::Fault;
  for (const Fault fault : {Fault::kOnceBefore, Fault::kOnceAfter, Fault::kForGood}) {
    int unknown_count = 0;
    for (int step = 0;; ++step) {
      SCOPED_TRACE(step);
      Reset();
      const auto storage = std::make_shared<FailingStorage>(step, fault);
      const Status status = WriteTwoLogs(LoadThrough(storage));
      unknown_count += IsCommitOutcomeUnknown(status) ? 1 : 0;
      if (status.ok() || (IsCommitOutcomeUnknown(status) && fault == Fault::kOnceAfter)) {
        EXPECT_THAT(FileIds(), ElementsAre("f", "g"));
        ASSERT_OK(Transaction::Begin(Load(), {}));
        EXPECT_THAT(Unwrap(table_.storage->List(table_.MetaPath(".temp"))), IsEmpty());
      } else {
        EXPECT_THAT(FileIds(), IsEmpty());
        Recover();
        ExpectNoTrace();
      }
      if (!storage->fired()) break;
    }
    EXPECT_EQ(unknown_count, fault == Fault::kOnceBefore ? 0 : 1);
  }
}

TEST_F(Transactions, HaveAHeartbeatWhilePendingAndLeaveJavasAlone) {
  Put(".hoodie/.heartbeat/10");
  Put(".hoodie/.heartbeat/20", "varlake\n");
  const auto beats = [&] { return Unwrap(table_.storage->List(table_.MetaPath(".heartbeat"))); };
  const auto named = [](const std::string& name) {
    return ::testing::Field(&FileEntry::name, name);
  };
  const auto write = Unwrap(Transaction::Begin(Load(), {}));
  EXPECT_THAT(beats(), ElementsAre(named("10"), named(write->instant_time())));
  ASSERT_OK(write->Commit({}));
  EXPECT_THAT(beats(), ElementsAre(named("10")));
}

TEST_F(Transactions, RollBackAgainAfterAFailedRollback) {
  for (int step = 0;; ++step) {
    Reset();
    ASSERT_OK(WriteLog(*Unwrap(Transaction::Begin(Load(), {})), "p=1", "f"));
    const auto storage = std::make_shared<FailingStorage>(step, FailingStorage::Fault::kForGood);
    const Status status = RollBack(LoadThrough(storage), Load().instants().at(0));
    EXPECT_EQ(status.ok(), !storage->fired());
    Recover();
    ExpectNoTrace();
    if (status.ok()) break;
  }
}

TEST_F(Transactions, DoNotCommitAfterARollbackByAnother) {
  const auto write = Unwrap(Transaction::Begin(Load(), {}));
  write->AddStat(Unwrap(WriteLog(*write, "p=1", "f")));
  Recover();
  EXPECT_ERROR(write->Commit({}), "no longer inflight");
  EXPECT_OK(write->Abort());
  ExpectNoTrace();
}

TEST_F(Transactions, TouchOnlyTheirOwnFiles) {
  const auto write = Unwrap(Transaction::Begin(Load(), {}));
  const std::string own = BaseFileName{"f", write->instant_time()}.ToString();
  EXPECT_ERROR(write->CreateFile("../out", own), "cannot be a partition folder");
  EXPECT_ERROR(write->CreateFile("p=1", "../../" + own), "is not a base or log file");
  EXPECT_ERROR(write->CreateFile("p=1", "f_0-0-0_10.parquet"), "is not a base or log file");
  EXPECT_ERROR(write->Commit({.stats = {{.path = own}}}), "names no file of this write");

  Put("p=1/f_0-0-0_10.parquet");
  Put(".hoodie/.temp/" + write->instant_time() + "/p=1/f_0-0-0_10.parquet.marker.CREATE");
  const Texts before = Files();
  EXPECT_ERROR(write->Abort(), "does not mark a file of this write");
  EXPECT_EQ(Files(), before);
}

TEST_F(Transactions, CloseEveryFileBeforeTheCommit) {
  const auto write = Unwrap(Transaction::Begin(Load(), {}));
  std::multimap<std::string, std::string> names;
  for (int i = 0; i < 40; ++i) {
    names.emplace("p=1", LogFileName{std::to_string(i), write->instant_time()}.ToString());
  }
  ASSERT_OK(write->Announce(names));
  std::vector<std::shared_ptr<arrow::io::OutputStream>> files;
  for (const auto& [partition, name] : names) {
    files.push_back(Unwrap(write->CreateFile(partition, name)));
    ASSERT_OK(write->CloseLater(files.back()));
    write->AddStat({.partition = partition, .path = JoinPath(partition, name)});
  }
  EXPECT_TRUE(files.front()->closed());
  ASSERT_OK(write->Commit({}));
  for (const auto& file : files) EXPECT_TRUE(file->closed());
}

TEST_F(Transactions, RollBackAnnouncedFilesWhetherMadeOrNot) {
  const auto write = Unwrap(Transaction::Begin(Load(), {}));
  ASSERT_OK(write->Announce({{"p=1", LogFileName{"f", write->instant_time()}.ToString()},
                             {"p=1", LogFileName{"g", write->instant_time()}.ToString()}}));
  ASSERT_OK(WriteLog(*write, "p=1", "f"));
  Recover();
  ExpectNoTrace();
}

TEST_F(Transactions, TellAnotherEnginesWrites) {
  PutInstants({"10.deltacommit.requested", "20.inflight"});
  Put(".hoodie/timeline/30.replacecommit.requested", Unwrap(SerializeReplaceRequest({})));
  const Timeline timeline = Load();
  ASSERT_EQ(timeline.instants().size(), 3);
  for (const Instant& instant : timeline.instants()) {
    EXPECT_FALSE(Unwrap(WasBegunByVarlake(timeline, instant)));
  }
}

TEST_F(Transactions, NeedTimelineLayout2) {
  Configure(6);
  EXPECT_ERROR(Transaction::Begin(Load(), {}), "version 6 can only be read");
}

}  // namespace
}  // namespace varlake::hudi
