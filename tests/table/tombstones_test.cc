#include "varlake/table/ledger/tombstones.h"

#include <arrow/array.h>
#include <arrow/json/from_string.h>

#include <thread>

#include "upkeep_fixture.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/table/ordering.h"
#include "varlake/table/write/write.h"

namespace varlake::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using namespace std::chrono_literals;

const WriteOptions kDelete = {.operation = WriteOperation::kDelete};

Lines Ids(const TestTable& table) { return table.Rows({.select = "id"}); }

std::vector<fs::path> TombstoneFiles(const TestTable& table) {
  std::vector<fs::path> files;
  for (const FileEntry& entry : Unwrap(LocalStorage()->List(LedgerPath(table.location())))) {
    if (entry.name.ends_with(".tombstones"))
      files.push_back(LedgerPath(table.location(), entry.name));
  }
  return files;
}

class Deletes : public ::testing::TestWithParam<TableType> {
 protected:
  void SetUp() override {
    WriteOptions options = Keyed({.retention = {.commits = 1}, .active_commits = 1});
    options.partition_by = "p";
    options.type = GetParam();
    table_.Write(Documents(0, 5, 10), options);
  }

  /// How many rows these versions of one key add.
  int64_t Inserted(int id, int version) const {
    return table_.Write(Documents(id, id + 1, version)).inserted;
  }

  TestTable table_;
};

INSTANTIATE_TEST_SUITE_P(Tables, Deletes,
                         ::testing::Values(TableType::kCopyOnWrite, TableType::kMergeOnRead));

TEST_P(Deletes, KeepOlderEventsOutThroughAllUpkeep) {
  table_.Write({R"({"id":0,"v":20})", R"({"id":1})", R"({"id":7,"v":20})"}, kDelete);
  ASSERT_OK(Delete(table_.path(), "id = 2"));
  const Lines late = {R"({"id":0,"v":19,"p":"elsewhere"})", R"({"id":1,"v":9})",
                      R"({"id":2,"v":9})", R"({"id":7,"v":19})"};
  const auto expect_kept_out = [&](const char* after) {
    for (const WriteOperation operation : {WriteOperation::kUpsert, WriteOperation::kInsert}) {
      const WriteSummary summary = table_.Write(late, {.operation = operation});
      EXPECT_EQ(summary.stale, 4) << after;
      EXPECT_EQ(summary.instant, "") << after;
    }
    EXPECT_THAT(Ids(table_), ElementsAre(R"({"id":3})", R"({"id":4})")) << after;
  };
  expect_kept_out("the deletes");
  ASSERT_OK(Compact(table_.path()));
  expect_kept_out("compaction");
  ASSERT_OK(Cluster(table_.path(), "id"));
  expect_kept_out("clustering");
  for (int version = 11; version < 14; ++version) table_.Write(Documents(3, 4, version));
  ASSERT_OK(Clean(table_.path()));
  ASSERT_THAT(table_.Open()->timeline.CommittedWrites(), SizeIs(1));
  expect_kept_out("cleaning and archiving");

  // On a tie the later event wins, as it does against a row.
  EXPECT_EQ(Inserted(0, 20) + Inserted(1, 10) + Inserted(2, 10) + Inserted(7, 21), 4);
}

TEST_P(Deletes, CountWithinOneWriteToo) {
  const TestTable table;
  table.Write({R"({"id":1,"v":5,"_hoodie_is_deleted":true})", R"({"id":1,"v":4})"},
              {.key = "id",
               .order_by = "v",
               .type = GetParam(),
               .documents = {.schema = "id int, v int, _hoodie_is_deleted boolean"}});
  EXPECT_EQ(table.Write({R"({"id":1,"v":4})"}).stale, 1);
  EXPECT_THAT(Ids(table), IsEmpty());
}

TEST_P(Deletes, KeepTheGreatestOrderingValueOfAKey) {
  table_.Write({R"({"id":0,"v":30})"}, kDelete);
  EXPECT_EQ(
      table_.Write({R"({"id":0,"v":20})", R"({"id":0,"v":30})", R"({"id":0})"}, kDelete).instant,
      "");
  EXPECT_EQ(Inserted(0, 25), 0);
  table_.Write({R"({"id":0,"v":40})"}, kDelete);
  EXPECT_EQ(Inserted(0, 35), 0);
  EXPECT_EQ(Inserted(0, 45), 1);
  table_.Write({R"({"id":0})"}, kDelete);
  EXPECT_EQ(Inserted(0, 44), 0);
}

TEST_P(Deletes, OutlastATableWithoutRowsButNotAnOverwrite) {
  ASSERT_OK(Delete(table_.path(), "true"));
  ASSERT_OK(Cluster(table_.path(), "id"));
  EXPECT_EQ(Inserted(0, 9), 0);
  table_.Write({}, {.operation = WriteOperation::kOverwrite});
  EXPECT_THAT(TombstoneFiles(table_), IsEmpty());
  EXPECT_EQ(Inserted(0, 9), 1);
}

TEST_P(Deletes, AreAllOrNothingWhereverAWriterDies) {
  table_.Write({R"({"id":0,"v":20})"}, kDelete);
  const std::string input = table_.Input({R"({"id":1,"v":20})"});
  KillAtEachStep(
      table_,
      [&](const hudi::TableLocation& table) {
        return WriteTable(table, {input}, kDelete).status();
      },
      [](const TestTable& table) {
        const bool is_deleted = Ids(table).size() == 3;
        EXPECT_EQ(table.Write(Documents(0, 3, 15)).stale, is_deleted ? 2 : 1);
        EXPECT_THAT(TombstoneFiles(table), SizeIs(1));
      });
}

TEST(Tombstones, CostATableWithoutDeletesOrOrderingNothing) {
  const TestTable ordered;
  ordered.Write({R"({"id":1,"v":1,"p":"a"})"}, {.key = "id", .order_by = "v", .partition_by = "p"});
  ordered.Write({R"({"id":1,"v":2,"p":"b"})"});
  EXPECT_FALSE(fs::exists(LedgerPath(ordered.location())));

  const TestTable unordered;
  unordered.Write(Documents(0, 2, 1), {.key = "id"});
  unordered.Write(Documents(0, 1, 1), kDelete);
  ASSERT_OK(Delete(unordered.path(), "true"));
  EXPECT_FALSE(fs::exists(LedgerPath(unordered.location())));
}

TEST(Tombstones, MergeIntoFewFilesAndAreFoundByLookUpAndByScan) {
  const TestTable table;
  table.Write(Documents(0, 1, 1), Keyed());
  table.Write(Documents(1000, 3000, 5), kDelete);
  const fs::path large = TombstoneFiles(table).at(0);
  for (int id = 100; id < 116; ++id) {
    table.Write(Documents(id, id + 1, 5), kDelete);
    EXPECT_LE(TombstoneFiles(table).size(), 4U);
  }
  EXPECT_TRUE(fs::exists(large)) << "small deletes rewrote a large file";
  EXPECT_EQ(table.Write(Documents(2990, 3010, 4)).stale, 10);
  EXPECT_EQ(table.Write(Documents(1, 2995, 4)).stale, 16 + 1995);
  EXPECT_OK(CheckTombstones(*table.Open()));
}

TEST(Tombstones, Expire) {
  const TestTable table;
  table.Write(Documents(0, 9, 5), Keyed({.tombstone_retention = 1h}));
  table.Write(Documents(0, 2, 5), kDelete);
  std::this_thread::sleep_for(2s);
  const auto start = std::chrono::steady_clock::now();
  table.Write(Documents(2, 4, 5), kDelete);
  ASSERT_OK(Clean(table.path(), {.tombstone_retention = 2s}));
  const bool was_in_time = std::chrono::steady_clock::now() - start < 1900ms;
  EXPECT_EQ(table.Write(Documents(0, 2, 4)).inserted, 2);
  if (!was_in_time) GTEST_SKIP() << "the machine is so slow that the later deletes expired too";
  EXPECT_EQ(table.Write(Documents(2, 3, 4)).stale, 1);

  EXPECT_EQ(table.Write(Documents(2, 3, 4), Keyed({.tombstone_retention = 0s})).inserted, 1);
  EXPECT_THAT(TombstoneFiles(table), IsEmpty());
}

TEST(Tombstones, ThatAreLostOrDamagedStopWritesUntilTheyAreGivenUp) {
  const TestTable table;
  table.Write(Documents(0, 2, 5), Keyed());
  table.Write(Documents(0, 1, 5), kDelete);
  const fs::path file = TombstoneFiles(table).at(0);
  std::string bytes = ReadWholeFile(file);
  bytes[12] ^= 1;
  WriteWholeFile(file, bytes);
  EXPECT_ERROR(table.TryWrite(Documents(0, 1, 4)), "damaged");
  EXPECT_ERROR(CheckTombstones(*table.Open()), "damaged");
  fs::remove(file);
  EXPECT_ERROR(table.TryWrite(Documents(0, 1, 4)), "--retain-tombstones 0");
  EXPECT_THAT(Ids(table), SizeIs(1));

  ASSERT_OK(Clean(table.path(), {.tombstone_retention = 0s}));
  EXPECT_EQ(table.Write(Documents(0, 1, 4)).inserted, 1);
}

TEST(Tombstones, SurviveArchivingBehindAnotherEnginesCommits) {
  const TestTable table;
  table.Write(Documents(0, 2, 5), Keyed({.active_commits = 1}));
  table.Write(Documents(0, 1, 5), kDelete);
  for (int i = 0; i < 2; ++i) {
    const auto foreign = Unwrap(hudi::Transaction::Begin(table.Open()->timeline, {}));
    ASSERT_OK(foreign->Commit({.schema = Unwrap(table.Open()->timeline.ReadAvroSchema())}));
  }
  EXPECT_EQ(table.Write(Documents(0, 1, 4)).stale, 1);
  ASSERT_OK(Clean(table.path()));
  ASSERT_THAT(table.Open()->timeline.CommittedWrites(), SizeIs(1));
  EXPECT_EQ(table.Write(Documents(0, 1, 4)).stale, 1);
}

TEST(Tombstones, FollowAnOrderingThatWidens) {
  const TestTable table;
  table.Write({}, Keyed());
  table.Write({R"({"id":1,"v":-5})", R"({"id":2,"v":10})"}, kDelete);
  EXPECT_EQ(table.Write({R"({"id":2,"v":9})"}).stale, 1);
  table.Write({R"({"id":3,"v":2.5})"}, kDelete);
  EXPECT_EQ(table.Write({R"({"id":1,"v":-5.5})", R"({"id":2,"v":9.5})", R"({"id":3,"v":2})"}).stale,
            3);
  EXPECT_EQ(
      table.Write({R"({"id":1,"v":-5})", R"({"id":2,"v":10.5})", R"({"id":3,"v":3})"}).inserted, 3);
}

TEST(OrderingLayout, ConvertsAsTheWiderTypeEncodes) {
  using Type = std::shared_ptr<arrow::DataType>;
  const auto encode = [](const Type& type, const std::string& json) {
    const auto text = Unwrap(arrow::json::ArrayFromJSONString(arrow::utf8(), R"(["a\u0000"])"));
    const auto value = Unwrap(arrow::json::ArrayFromJSONString(type, "[" + json + "]"));
    return Unwrap(EncodeOrdering({text, value}, 1))->GetString(0);
  };
  const auto layout = [](const Type& type) {
    const arrow::FieldVector fields = {arrow::field("s", arrow::utf8()), arrow::field("v", type)};
    return *OrderingLayout::Parse(OrderingLayout::Of(fields).ToString());
  };
  const std::tuple<Type, std::string, Type, std::string> cases[] = {
      {arrow::int32(), "-7", arrow::int64(), "-7"},
      {arrow::int32(), "null", arrow::int64(), "null"},
      {arrow::int32(), "7", arrow::utf8(), R"("7")"},
      {arrow::int64(), "-7", arrow::float64(), "-7"},
      {arrow::int64(), "9007199254740993", arrow::float64(), "9007199254740994"},
      {arrow::float32(), "-1.5", arrow::float64(), "-1.5"},
      {arrow::float32(), "1.5", arrow::float64(), "1.5"}};
  for (const auto& [from, value, to, expected] : cases) {
    EXPECT_EQ(layout(from).Convert(encode(from, value), layout(to)), encode(to, expected)) << value;
  }
  EXPECT_EQ(layout(arrow::float64()).Convert(encode(arrow::float64(), "1"), layout(arrow::utf8())),
            std::nullopt);
}

}  // namespace
}  // namespace varlake::test
