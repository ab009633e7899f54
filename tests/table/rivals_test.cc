// Another writer, or a cleaner, strikes at a chosen moment of a write or a read.

#include <climits>

#include "upkeep_fixture.h"
#include "varlake/hudi/clean.h"
#include "varlake/table/write/write.h"
#include "varlake/table/writer_turn.h"

namespace varlake::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::SizeIs;

/// Takes no lock, as a Java writer that was not told to. Lets `rival` act before each look or new
/// file.
class Interleaved : public FailingStorage {
 public:
  explicit Interleaved(std::function<void(const std::string&)> rival)
      : FailingStorage(INT_MAX, Fault::kForGood), rival_(std::move(rival)) {}

  Result<std::unique_ptr<FileLock>> Lock(const LockPaths& /*paths*/) override {
    return std::make_unique<FileLock>();
  }
  Result<std::vector<FileEntry>> List(const std::string& path) override {
    rival_(path);
    return FailingStorage::List(path);
  }
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenForRead(
      const std::string& path) override {
    rival_(path);
    return FailingStorage::OpenForRead(path);
  }
  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    rival_(path);
    return FailingStorage::Create(path);
  }

 private:
  std::function<void(const std::string&)> rival_;
};

WriteOptions CopyOnWrite(UpkeepOptions upkeep = {}) {
  WriteOptions options = Keyed(upkeep);
  options.type = TableType::kCopyOnWrite;
  return options;
}

Lines Versions(const TestTable& table) { return table.Rows({.select = "id, v"}); }

TEST(Overtaken, EachOperationStartsAgainByItself) {
  const Resources alone{.threads = 1};
  using Operation = std::function<Status(const hudi::TableLocation&)>;
  const TestTable inputs;
  const std::string input = inputs.Input(Documents(1, 4, 3));
  const std::vector<std::pair<Operation, size_t>> operations = {
      {[&](const auto& table) { return WriteTable(table, {input}, {.resources = alone}).status(); },
       5},
      {[&](const auto& table) {
         return DeleteFromTable(table, "id = 1", {.resources = alone}).status();
       },
       4},
      {[&](const auto& table) { return CompactTable(table, {.resources = alone}).status(); }, 5},
      {[&](const auto& table) { return ClusterTable(table, "v", {.resources = alone}).status(); },
       5},
  };
  for (const auto& [operation, rows] : operations) {
    const TestTable table;
    table.Write(Documents(0, 2, 0), Keyed());
    table.Write(Documents(0, 2, 1));
    // It rolls back the pending write, and inserts the same new keys.
    const auto rival = [&, has_struck = false](const std::string& path) mutable {
      if (path.find(".marker.") == std::string::npos || std::exchange(has_struck, true)) return;
      table.Write(Documents(2, 5, 2));
    };
    ASSERT_OK(operation({std::make_shared<Interleaved>(rival), table.path()}));
    EXPECT_THAT(Versions(table), SizeIs(rows));
    EXPECT_THAT(table.Open()->timeline.instants(), SizeIs(4));
    EXPECT_EQ(CountPending(table), 0);
  }
}

TEST(Overtaken, AResumedWriteTakesItsInputOnceAfterJavaTookItsLock) {
  struct Robbed : FailingStorage {
    Robbed() : FailingStorage(INT_MAX, Fault::kForGood) {}
    Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) override {
      lock_file = paths.file;
      return disk->Lock(paths);
    }
    Status PublishIfLocked(const std::string& path, std::string_view content) override {
      if (++commits % 2 == 1) fs::remove(lock_file);
      return disk->PublishIfLocked(path, content);
    }
    std::shared_ptr<Storage> disk = LocalStorage();
    std::string lock_file;
    int commits = 0;
  };
  const TestTable table;
  const auto storage = std::make_shared<Robbed>();
  for (const int lines : {2, 3, 3}) {
    const auto summary = Unwrap(WriteTable(
        {storage, table.path()}, {table.Input(Documents(0, lines, 1))}, {.resume = true}));
    EXPECT_EQ(summary.created_table, lines == 2);
    EXPECT_THAT(table.Rows(), SizeIs(lines));
  }
  EXPECT_EQ(storage->commits, 4);
  EXPECT_THAT(table.DataFiles(), SizeIs(2));
}

TEST(Overtaken, ASnapshotHasAllItsFilesWhereverCleaningStrikes) {
  const TestTable original;
  WriteOptions options = CopyOnWrite({.retention = {.commits = 1}, .active_commits = 1});
  options.partition_by = "p";
  original.Write(Documents(0, 4, 0), options);
  for (int step = 0, looks = 1; looks > step; ++step) {
    SCOPED_TRACE(step);
    const TestTable table;
    table.CopyFrom(original.path());
    looks = 0;
    const auto rival = [&](const std::string& /*path*/) {
      if (looks++ != step) return;
      for (int version = 1; version < 4; ++version) table.Write(Documents(0, 4, version));
    };
    const auto opened = Snapshot::Open({std::make_shared<Interleaved>(rival), table.path()});
    EXPECT_THAT(Unwrap(opened)->slices, SizeIs(2));
    EXPECT_GT(looks, 4);
  }
}

TEST(Overtaken, AScanWhoseFilesWereCleanedIsAnError) {
  const TestTable table;
  WriteOptions options = CopyOnWrite({.retention = {.commits = 1}});
  options.partition_by = "id";
  table.Write(Documents(0, 12, 0), options);
  const auto reader = Unwrap(Scan({table.path()}, {.resources = {.threads = 1}}));
  ASSERT_NE(Unwrap(reader->Next()), nullptr);
  for (int version = 1; version < 3; ++version) table.Write(Documents(0, 12, version));
  EXPECT_ERROR(JsonLinesOf(*reader), "No such file");
}

TEST(ClockPutBack, LeavesTheOrderOfCommitsAndTheirHistory) {
  const TestTable table;
  table.Write(Documents(0, 2, 0), {.key = "id"});
  const auto in_a_year = [] { return hudi::SystemTime() + std::chrono::days(365); };
  const std::string ahead = Unwrap(RunTransaction(table.Open()->timeline, {.clock = in_a_year}, {},
                                                  [](auto& /*write*/) { return Status::OK(); }));
  const std::string first = table.Write(Documents(0, 2, 1)).instant;
  EXPECT_GT(first, ahead);
  ASSERT_OK(Compact(table.path()));
  table.Write(Documents(1, 2, 2));
  ASSERT_OK(Clean(table.path()));
  EXPECT_THAT(table.Rows({.select = "data:v as v"}), ElementsAre(R"({"v":1})", R"({"v":2})"));
  EXPECT_THAT(table.Rows({.select = "data:v as v", .as_of = first}),
              ElementsAre(R"({"v":1})", R"({"v":1})"));
}

TEST(Links, KeepCleaningFromWhatLiesBehindThem) {
  const TestTable table;
  const TempDir outside;
  WriteOptions options = CopyOnWrite({.retention = {.commits = 1}});
  options.partition_by = "p";
  table.Write(Documents(0, 2, 0), options);
  const auto count = [](const fs::path& folder) {
    return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
  };
  fs::rename(table.path() + "/p=p0", outside / "p0");
  fs::create_directory_symlink(outside / "p0", table.path() + "/p=p0");
  fs::create_directory(outside / "other");
  WriteWholeFile(outside / "other/notes.txt", "");
  for (const char* cache : {"keys", "ledger"}) {
    fs::create_directory_symlink(outside / "other",
                                 table.path() + "/.hoodie/.aux/varlake/" + cache);
  }
  for (int version = 1; version < 4; ++version) table.Write(Documents(0, 2, version));
  // As if another engine had planned it, and died.
  const auto killed = std::make_shared<FailingStorage>(1, FailingStorage::Fault::kForGood);
  const std::string first = Unwrap(LocalStorage()->List(outside / "p0")).at(1).name;
  EXPECT_ERROR(
      hudi::RunClean(Unwrap(hudi::Timeline::Load({killed, table.path()}, table.Open()->config())),
                     {.files = {{"p=p0", {first}}}}),
      "injected");
  ASSERT_OK(Clean(table.path()));

  EXPECT_EQ(count(outside / "other"), 1);
  EXPECT_EQ(count(outside / "p0"), 5);
  EXPECT_EQ(count(table.path() + "/p=p1"), 3);
  EXPECT_THAT(Versions(table), ElementsAre(R"({"id":0,"v":3})", R"({"id":1,"v":3})"));
}

}  // namespace
}  // namespace varlake::test
