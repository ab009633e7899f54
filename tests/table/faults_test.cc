#include <cstdlib>

#include "memory_storage.h"
#include "upkeep_fixture.h"
#include "varlake/hudi/clean.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/files/stored_rows.h"
#include "varlake/table/write/write.h"

// Each kind of operation meets each kind of fault at each of its steps, and then a loss of power.
// By default only the decisive steps and a sample are tried; VARLAKE_FAULT_STRIDE=1 tries all.

namespace varlake::test {
namespace {

using Bug = MemoryStorage::Bug;
using Fault = MemoryStorage::Fault;
using Loss = MemoryStorage::Loss;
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
  int64_t count = 0;
  for (const hudi::FileSlice& slice : table->slices) {
    ARROW_ASSIGN_OR_RAISE(
        const auto stored,
        ReadStoredRows(table, {&slice}, table->schema, {.threads = 1}, {}, MetadataForm::kPlain));
    for (const RowChunk& chunk : stored[0].chunks) {
      ARROW_ASSIGN_OR_RAISE(auto batch, chunk.load());
      ARROW_ASSIGN_OR_RAISE(batch, batch->SelectColumns({batch->num_columns() - 1}));
      count += batch->num_rows();
      // Those of LoadIndexed() that matter come first.
      constexpr int64_t kMostCompared = 100;
      batch = batch->Slice(0, kMostCompared);
      ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::RecordBatchReader::Make({batch}));
      ARROW_ASSIGN_OR_RAISE(const Lines lines, JsonLinesOf(*reader));
      rows.insert(rows.end(), lines.begin(), lines.end());
    }
  }
  if (count != 0) rows.push_back(fmt::format("{} rows", count));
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

/// Large enough for the next upsert to build a key index, by which later ones find their rows.
Status LoadIndexed(const Disk& disk) { return Put(disk, Documents(0, 33'000, 9), Keyed()); }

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
  /// In the path of the changes that are always tried. There must be one.
  std::string decisive;
  bool is_slow = false;
};

std::vector<Scenario> Scenarios() {
  const RewriteOptions rewrite = {.resources = {.threads = 1}};
  const auto compact = [=](const Disk& disk) { return CompactTable(On(disk), rewrite).status(); };
  const auto clean = [](const Disk& disk) {
    const CleanOptions all = {.retention = {.commits = 1},
                              .tombstone_retention = std::chrono::seconds(0)};
    return CleanTable(On(disk), all).status();
  };
  return {
      {"Create", [](const Disk& /*disk*/) { return Status::OK(); },
       [](const Disk& disk) {
         return Put(disk, Documents(0, 4, 10), Creation(TableType::kMergeOnRead));
       },
       "hoodie.properties"},
      {"UpsertLogs", LoadMor, Upsert, "/p=moved/.hoodie_partition_metadata"},
      {"UpsertCopies", LoadCow, Upsert, ".inflight"},
      {"Delete", LoadMor,
       [](const Disk& disk) { return Put(disk, Documents(4, 8, 20), {.operation = Op::kDelete}); },
       "/ledger/"},
      {"DeleteWhere", LoadCow,
       [](const Disk& disk) { return DeleteFromTable(On(disk), "id = 1", {}).status(); },
       "/.heartbeat/"},
      {"Overwrite", LoadMor,
       [](const Disk& disk) {
         return Put(disk, Documents(5, 7, 1), {.operation = Op::kOverwrite});
       },
       ".replacecommit.requested"},
      {"Compact", LoadMor, compact, ".compaction.inflight"},
      {"Cluster", LoadMor,
       [=](const Disk& disk) { return ClusterTable(On(disk), "v", rewrite).status(); },
       ".clustering.inflight"},
      {"Clean", LoadCow, clean, ".clean"},
      {"Archive", LoadMor, clean, "/history/_version_"},
      {"RollBack", LoadAndDie, compact, "/dead-0"},
      {"KeyIndex", LoadIndexed, Upsert, "/keys/", /*is_slow=*/true},
  };
}

/// Applies events that are older than some deletes, and newer than some rows.
Status WriteLateEvents(const Disk& disk) { return Put(disk, Documents(0, 9, 10)); }

Status CheckRows(const Disk& disk, const Lines& expected, std::string_view when) {
  ARROW_ASSIGN_OR_RAISE(const Lines rows, WithContext(RowsOn(disk), when));
  if (rows == expected) return Status::OK();
  return Status::Invalid(when, ": the rows are ", ::testing::PrintToString(rows), ", not ",
                         ::testing::PrintToString(expected));
}

Status CheckNoRemains(const Disk& disk) {
  ARROW_ASSIGN_OR_RAISE(const auto table, Snapshot::Open(On(disk)));
  if (!std::ranges::all_of(table->timeline.instants(), &hudi::Instant::is_completed)) {
    return Status::Invalid("an instant remains pending");
  }
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline whole, table->timeline.WithArchive());
  for (const std::string& path : disk->Files()) {
    const auto has = [&](const char* part) { return path.find(part) != std::string::npos; };
    const auto time = hudi::TimeOfDataFile(path.substr(path.rfind('/') + 1));
    const bool is_stray = time && !has("/.hoodie/") && whole.FindWrite(*time) == nullptr;
    if (is_stray || has("/.temp/") || has("/.heartbeat/")) return Status::Invalid(path, " remains");
  }
  return Status::OK();
}

/// A scenario, and what it gives when nothing goes wrong.
class Trials {
 public:
  Trials(Scenario scenario, Bug bug) : scenario_(std::move(scenario)) {
    original_ = std::make_shared<MemoryStorage>(bug);
    EXPECT_OK(scenario_.prepare(original_));
    original_ = original_->After(Loss::kNone);
    before_ = Unwrap(RowsOn(original_));
    const Disk disk = original_->After(Loss::kNone);
    EXPECT_OK(scenario_.run(disk));
    steps_ = disk->operations();
    after_ = Unwrap(RowsOn(disk));
    EXPECT_OK(WriteLateEvents(disk));
    at_last_ = Unwrap(RowsOn(disk));
  }

  /// The first broken promise.
  Status Run(size_t stride) {
    if (std::ranges::none_of(steps_, [&](const auto& step) { return IsDecisive(step); })) {
      return Status::Invalid("the scenario never changes ", scenario_.decisive);
    }
    for (const Fault fault : {Fault::kOutage, Fault::kFullDisk, Fault::kError, Fault::kShortWrite,
                              Fault::kLostAnswer}) {
      size_t count = 0;
      for (size_t step = 0; step < steps_.size(); ++step) {
        if (!steps_[step].CanMeet(fault)) continue;
        if (count++ % stride != stride / 2 && !IsDecisive(steps_[step]) &&
            !IsCommit(steps_[step])) {
          continue;
        }
        // An outage is how a loss of power begins, so with all steps it meets each kind of loss.
        for (int left = stride == 1 && fault == Fault::kOutage ? 4 : 1; left > 0; --left) {
          const int loss = trials_++ % 4;
          ARROW_RETURN_NOT_OK(WithContext(Try(fault, step, static_cast<Loss>(loss)), "fault ",
                                          static_cast<int>(fault), " at step ", step, " (",
                                          steps_[step].path, "), loss ", loss));
        }
      }
    }
    return Status::OK();
  }

  int trials() const { return trials_; }
  int faults() const { return faults_; }
  int unknown_outcomes() const { return unknown_outcomes_; }
  bool changes_rows() const { return before_ != after_; }

 private:
  using Operation = MemoryStorage::Operation;

  bool IsDecisive(const Operation& step) const {
    return step.kind != Operation::Kind::kRead &&
           step.path.find(scenario_.decisive) != std::string::npos;
  }

  static bool IsCommit(const Operation& step) {
    return step.kind == Operation::Kind::kCreate && step.path.ends_with("commit");
  }

  Status Try(Fault fault, size_t step, Loss loss) {
    const Disk faulty = original_->After(Loss::kNone);
    faulty->Arm(fault, step);
    const Status status = scenario_.run(faulty);
    const bool is_unknown = hudi::IsCommitOutcomeUnknown(status);
    faults_ += faulty->fired() ? 1 : 0;
    unknown_outcomes_ += is_unknown ? 1 : 0;

    const Disk disk = faulty->After(loss);
    if (!is_unknown || !CheckRows(disk, after_, "").ok()) {
      ARROW_RETURN_NOT_OK(CheckRows(disk, status.ok() ? after_ : before_, status.ToString()));
    }
    if (!status.ok()) ARROW_RETURN_NOT_OK(WithContext(scenario_.run(disk), "again"));
    ARROW_RETURN_NOT_OK(WithContext(WriteLateEvents(disk), "the next write"));
    ARROW_RETURN_NOT_OK(CheckNoRemains(disk));
    // The next write may have relied on a file that the first had not yet synced.
    return CheckRows(disk->After(Loss::kName), at_last_, "after the next write");
  }

  const Scenario scenario_;
  Disk original_;
  std::vector<Operation> steps_;
  Lines before_;
  Lines after_;
  Lines at_last_;
  int trials_ = 0;
  int faults_ = 0;
  int unknown_outcomes_ = 0;
};

class Faults : public ::testing::TestWithParam<Scenario> {};

INSTANTIATE_TEST_SUITE_P(Each, Faults, ::testing::ValuesIn(Scenarios()),
                         [](const auto& scenario) { return scenario.param.name; });

TEST_P(Faults, LeaveTheOldOrTheNewTableAndTheNextWriterGoesOn) {
  const char* given = std::getenv("VARLAKE_FAULT_STRIDE");
  Trials trials(GetParam(), Bug::kNone);
  ASSERT_OK(trials.Run(given != nullptr ? std::stoi(given) : GetParam().is_slow ? 1000 : 37));
  // The number of steps varies a little with the clock.
  EXPECT_GT(trials.faults(), trials.trials() * 9 / 10);
  if (trials.changes_rows()) EXPECT_GT(trials.unknown_outcomes(), 0);
  RecordProperty("faults", trials.faults());
}

TEST(FaultTrials, CatchPlantedBugs) {
  const auto put = [](const Disk& disk) { return Put(disk, Documents(1, 2, 12)); };
  const auto load = [](const Disk& disk) { return Put(disk, Documents(0, 3, 10), Keyed()); };
  const Scenario upsert{"", load, put, ".log."};
  EXPECT_OK(Trials(upsert, Bug::kNone).Run(7));
  for (const Bug bug : {Bug::kLogsAreNotSynced, Bug::kCommitIsWrittenInPlace,
                        Bug::kMarkersAreNotSynced, Bug::kShortWritesAreIgnored}) {
    EXPECT_ERROR(Trials(upsert, bug).Run(1), " at step ") << static_cast<int>(bug);
  }
}

}  // namespace
}  // namespace varlake::test
