#include <cstdlib>

#include "memory_storage.h"
#include "upkeep_fixture.h"
#include "varlake/hudi/clean.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/files/stored_rows.h"
#include "varlake/table/write/write.h"

// Each kind of operation meets each kind of fault at each of its steps. By default a sample of the
// steps is tried; VARLAKE_FAULT_STRIDE=1 tries all.

namespace varlake::test {
namespace {

using Fault = MemoryStorage::Fault;
using Disk = std::shared_ptr<MemoryStorage>;
using Op = WriteOperation;

hudi::TableLocation On(const Disk& disk) { return {disk, "/lake/table"}; }

Status Put(const Disk& disk, const Lines& documents, WriteOptions options = {}) {
  static const TestTable inputs;
  options.resources.threads = 1;
  return WriteTable(On(disk), {inputs.Input(documents)}, options).status();
}

/// No rows if there is no table.
Result<Lines> RowsOn(const Disk& disk) {
  Lines rows;
  ARROW_ASSIGN_OR_RAISE(const auto table, Snapshot::Open(On(disk)));
  if (table == nullptr) return rows;
  for (const hudi::FileSlice& slice : table->slices) {
    ARROW_ASSIGN_OR_RAISE(
        const auto stored,
        ReadStoredRows(table, {&slice}, table->schema, {.threads = 1}, {}, MetadataForm::kPlain));
    for (const RowChunk& chunk : stored[0].chunks) {
      ARROW_ASSIGN_OR_RAISE(auto batch, chunk.load());
      ARROW_ASSIGN_OR_RAISE(batch, batch->SelectColumns({batch->num_columns() - 1}));
      ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::RecordBatchReader::Make({batch}));
      ARROW_ASSIGN_OR_RAISE(const Lines lines, JsonLinesOf(*reader));
      rows.insert(rows.end(), lines.begin(), lines.end());
    }
  }
  std::ranges::sort(rows);
  return rows;
}

WriteOptions Creation(TableType type) {
  WriteOptions options = Keyed({.retention = {.commits = 2}, .active_commits = 1});
  options.partition_by = "p";
  options.type = type;
  options.cdc = ChangeLogging::kDataBeforeAfter;
  return options;
}

/// With updates, a tombstone, an archive and files to clean.
Status Load(const Disk& disk, TableType type) {
  ARROW_RETURN_NOT_OK(Put(disk, Documents(0, 6, 10), Creation(type)));
  ARROW_RETURN_NOT_OK(Put(disk, Documents(0, 1, 20), {.operation = Op::kDelete}));
  return Put(disk, Documents(1, 3, 11), {.upkeep = {.clean = false, .archive = false}});
}

Status LoadMor(const Disk& disk) { return Load(disk, TableType::kMergeOnRead); }
Status LoadCow(const Disk& disk) { return Load(disk, TableType::kCopyOnWrite); }

/// A write that died with its files on the disk.
Status LoadAndDie(const Disk& disk) {
  ARROW_RETURN_NOT_OK(LoadMor(disk));
  ARROW_ASSIGN_OR_RAISE(const auto table, Snapshot::Open(On(disk)));
  ARROW_ASSIGN_OR_RAISE(const auto dead, hudi::Transaction::Begin(table->timeline, {}));
  return dead->CreateFile("p=p0", "dead-0_0-0-0_" + dead->instant_time() + ".parquet").status();
}

Status Upsert(const Disk& disk) {
  Lines documents = Documents(3, 8, 12);
  documents.emplace_back(R"({"id":2,"v":12,"p":"moved"})");
  return Put(disk, documents);
}

struct Scenario {
  const char* name;
  std::function<Status(const Disk&)> prepare;
  /// Has the same result when it is repeated.
  std::function<Status(const Disk&)> run;
};

std::vector<Scenario> Scenarios() {
  const RewriteOptions rewrite = {.resources = {.threads = 1}};
  const auto compact = [=](const Disk& disk) { return CompactTable(On(disk), rewrite).status(); };
  return {
      {"Create", [](const Disk& /*disk*/) { return Status::OK(); },
       [](const Disk& disk) {
         return Put(disk, Documents(0, 4, 10), Creation(TableType::kMergeOnRead));
       }},
      {"UpsertLogs", LoadMor, Upsert},
      {"UpsertCopies", LoadCow, Upsert},
      {"Delete", LoadMor,
       [](const Disk& disk) { return Put(disk, Documents(4, 8, 20), {.operation = Op::kDelete}); }},
      {"DeleteWhere", LoadCow,
       [](const Disk& disk) { return DeleteFromTable(On(disk), "id = 1", {}).status(); }},
      {"Overwrite", LoadMor,
       [](const Disk& disk) {
         return Put(disk, Documents(5, 7, 1), {.operation = Op::kOverwrite});
       }},
      {"Compact", LoadMor, compact},
      {"Cluster", LoadMor,
       [=](const Disk& disk) { return ClusterTable(On(disk), "v", rewrite).status(); }},
      {"CleanAndArchive", LoadCow,
       [](const Disk& disk) {
         const CleanOptions all = {.retention = {.commits = 1},
                                   .tombstone_retention = std::chrono::seconds(0)};
         return CleanTable(On(disk), all).status();
       }},
      {"RollBack", LoadAndDie, compact},
  };
}

/// The rows after events that are older than some deletes, and newer than some rows.
Result<Lines> RowsAfterLateEvents(const Disk& disk) {
  ARROW_RETURN_NOT_OK(Put(disk, Documents(0, 9, 10)));
  return RowsOn(disk);
}

void ExpectNoRemains(const Disk& disk) {
  const auto table = Unwrap(Snapshot::Open(On(disk)));
  EXPECT_TRUE(std::ranges::all_of(table->timeline.instants(), &hudi::Instant::is_completed));
  const hudi::Timeline whole = Unwrap(table->timeline.WithArchive());
  for (const std::string& path : disk->Files()) {
    EXPECT_THAT(path, ::testing::Not(::testing::HasSubstr("/.temp/")));
    const auto time = hudi::TimeOfDataFile(path.substr(path.rfind('/') + 1));
    if (!time || path.find("/.hoodie/") != std::string::npos) continue;
    EXPECT_NE(whole.FindWrite(*time), nullptr) << path;
  }
}

class Faults : public ::testing::TestWithParam<Scenario> {};

INSTANTIATE_TEST_SUITE_P(Each, Faults, ::testing::ValuesIn(Scenarios()),
                         [](const auto& scenario) { return scenario.param.name; });

TEST_P(Faults, LeaveTheOldOrTheNewTableAndTheNextWriterGoesOn) {
  const auto original = std::make_shared<MemoryStorage>();
  ASSERT_OK(GetParam().prepare(original));
  const Lines before = Unwrap(RowsOn(original));
  const Disk unharmed = original->Restarted();
  ASSERT_OK(GetParam().run(unharmed));
  const Lines after = Unwrap(RowsOn(unharmed));
  const Lines at_last = Unwrap(RowsAfterLateEvents(unharmed));

  const char* given = std::getenv("VARLAKE_FAULT_STRIDE");
  const int stride = given != nullptr ? std::stoi(given) : 23;
  for (const Fault fault :
       {Fault::kPowerLoss, Fault::kFullDisk, Fault::kError, Fault::kLostAnswer}) {
    for (int step = 5 * static_cast<int>(fault) % stride;; step += stride) {
      SCOPED_TRACE(fmt::format("fault {} at step {}", static_cast<int>(fault), step));
      const Disk faulty = original->Restarted();
      faulty->Arm(fault, step);
      const Status status = GetParam().run(faulty);
      if (!faulty->fired()) {
        ASSERT_OK(status);
        ASSERT_GT(step, 4);
        break;
      }
      const Disk disk = faulty->Restarted();
      const Lines rows = Unwrap(RowsOn(disk));
      if (!hudi::IsCommitOutcomeUnknown(status) || rows != after) {
        ASSERT_EQ(rows, status.ok() ? after : before) << status;
      }
      if (!status.ok()) ASSERT_OK(GetParam().run(disk));
      ASSERT_EQ(Unwrap(RowsAfterLateEvents(disk)), at_last);
      ExpectNoRemains(disk);
    }
  }
}

}  // namespace
}  // namespace varlake::test
