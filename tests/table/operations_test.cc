#include <arrow/type.h>
#include <fmt/format.h>

#include <random>

#include "support/failing_storage.h"
#include "table_fixture.h"
#include "varlake/hudi/avro_block.h"
#include "varlake/hudi/log_reader.h"
#include "varlake/hudi/log_scanner.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/write/write.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Op = WriteOperation;

/// The stale documents are given without the skipped, and the deleted rows with the replaced.
std::string Counts(const WriteSummary& summary) {
  EXPECT_EQ(summary.read, summary.inserted + summary.updated + summary.deleted + summary.stale);
  return fmt::format("i{} u{} d{} stale{} skip{}", summary.inserted, summary.updated,
                     summary.deleted + summary.replaced, summary.stale - summary.skipped,
                     summary.skipped);
}

/// Each row's value of one expression, as sorted JSON.
Lines Values(const TestTable& table, const std::string& expression) {
  Lines values = table.Rows({.select = expression + " as x"});
  for (std::string& value : values) value = value.substr(5, value.size() - 6);
  return values;
}

hudi::CommitMetadata LastCommit(const TestTable& table) {
  const auto snapshot = table.Open();
  return Unwrap(snapshot->timeline.ReadCommit(snapshot->timeline.instants().back()));
}

struct Kind {
  const char* name;
  TableType type;
  std::optional<LogFormat> log_format;
};

class Operations : public ::testing::TestWithParam<Kind> {
 protected:
  void SetUp() override {
    table_.Write({R"({"id":1,"t":5,"p":"a","v":11})", R"({"id":2,"t":5,"p":"a","v":21})",
                  R"({"id":3,"t":5,"p":"b","v":31})"},
                 {.key = "id",
                  .order_by = "t",
                  .partition_by = "p",
                  .type = GetParam().type,
                  .log_format = GetParam().log_format});
  }

  std::string Apply(Op operation, const Lines& documents) const {
    return Counts(table_.Write(documents, {.operation = operation}));
  }
  Lines Stored() const { return Values(table_, "data:v"); }

  TestTable table_;
};

INSTANTIATE_TEST_SUITE_P(Tables, Operations,
                         ::testing::Values(Kind{"Cow", TableType::kCopyOnWrite, {}},
                                           Kind{"Mor", TableType::kMergeOnRead, {}},
                                           Kind{"Avro", TableType::kMergeOnRead, LogFormat::kAvro}),
                         [](const auto& kind) { return kind.param.name; });

TEST_P(Operations, UpsertUpdatesMovesAndInserts) {
  EXPECT_EQ(
      Apply(Op::kUpsert, {R"({"id":1,"t":5,"p":"a","v":12})", R"({"id":2,"t":4,"p":"a","v":22})",
                          R"({"id":3,"t":6,"p":"a","v":32})", R"({"id":4,"t":1,"p":"b","v":41})"}),
      "i1 u2 d0 stale1 skip0");
  EXPECT_THAT(Stored(), ElementsAre("12", "21", "32", "41"));
  EXPECT_THAT(table_.Rows({.where = "_hoodie_partition_path = 'p=a'"}), SizeIs(3));
}

TEST_P(Operations, UpdatesGoWhereTheTableTypeSays) {
  Apply(Op::kUpsert, {R"({"id":1,"t":6,"p":"a","v":12})"});
  const auto snapshot = table_.Open();
  const auto blocks = Unwrap(hudi::ListLogBlocks(snapshot->timeline, snapshot->slices[0]));
  if (GetParam().type == TableType::kCopyOnWrite) {
    EXPECT_THAT(blocks, IsEmpty());
    EXPECT_EQ(snapshot->timeline.instants().back().action, hudi::Action::kCommit);
  } else {
    ASSERT_THAT(blocks, SizeIs(1));
    EXPECT_EQ(blocks[0].kind, GetParam().log_format ? hudi::LogBlock::Kind::kAvroData
                                                    : hudi::LogBlock::Kind::kParquetData);
  }
  const std::string first = snapshot->timeline.instants().front().time;
  EXPECT_THAT(table_.Rows({.select = "id", .where = "_hoodie_commit_time = '" + first + "'"}),
              ElementsAre(R"({"id":2})", R"({"id":3})"));
}

TEST_P(Operations, InsertNeverDoublesOrReplacesAKey) {
  const WriteSummary summary =
      table_.Write({R"({"id":1,"t":9,"p":"b","v":12})", R"({"id":4,"t":2,"p":"a","v":41})",
                    R"({"id":4,"t":1,"p":"a","v":42})"},
                   {.operation = Op::kInsert});
  EXPECT_EQ(Counts(summary), "i1 u0 d0 stale1 skip1");
  EXPECT_THAT(summary.warnings, ElementsAre(::testing::HasSubstr("were not inserted")));
  EXPECT_THAT(Stored(), ElementsAre("11", "21", "31", "41"));
}

TEST_P(Operations, DeleteHonoursAnOrderingValueWhereThereIsOne) {
  EXPECT_EQ(Apply(Op::kDelete, {R"({"id":1,"t":4})", R"({"id":2,"t":5})", R"({"id":3})",
                                R"({"id":3})", R"({"id":9})"}),
            "i0 u0 d2 stale1 skip2");
  EXPECT_THAT(Stored(), ElementsAre("11"));
  EXPECT_EQ(Apply(Op::kUpsert, {R"({"id":3,"t":4,"p":"b","v":32})"}), "i0 u0 d0 stale1 skip0");
  EXPECT_EQ(Apply(Op::kUpsert, {R"({"id":3,"t":5,"p":"b","v":32})"}), "i1 u0 d0 stale0 skip0");
  EXPECT_THAT(Stored(), ElementsAre("11", "32"));
  EXPECT_EQ(table_.Write({R"({"id":"nine"})"}, {.operation = Op::kDelete}).instant, "");
}

TEST_P(Operations, DeleteWhereSeesOnlyCurrentValues) {
  Apply(Op::kUpsert, {R"({"id":1,"t":6,"p":"a","v":50})", R"({"id":3,"t":6,"p":"b","v":12})"});
  EXPECT_EQ(Unwrap(Delete(table_.path(), "data:v::int < 25")).deleted, 2);
  EXPECT_THAT(Stored(), ElementsAre("50"));
  EXPECT_EQ(Unwrap(Delete(table_.path(), "id = 2")).instant, "");
  EXPECT_ERROR(Delete(table_.path(), ""), "say which rows");
  EXPECT_TRUE(IsUsageError(Delete(table_.path(), "nope = 1").status()));
}

TEST_P(Operations, OverwriteReplacesEveryPartition) {
  EXPECT_EQ(Apply(Op::kOverwrite, {R"({"id":1,"t":1,"p":"a","v":12})"}), "i1 u0 d3 stale0 skip0");
  EXPECT_THAT(Stored(), ElementsAre("12"));
  EXPECT_EQ(LastCommit(table_).operation, "INSERT_OVERWRITE_TABLE");
  EXPECT_EQ(Apply(Op::kOverwrite, {}), "i0 u0 d1 stale0 skip0");
  EXPECT_THAT(Stored(), IsEmpty());
}

TEST_P(Operations, AnAbandonedOverwriteIsClearedAway) {
  ASSERT_OK(
      hudi::Transaction::Begin(table_.Open()->timeline, {.action = hudi::Action::kReplaceCommit}));
  EXPECT_EQ(Apply(Op::kDelete, {R"({"id":1})"}), "i0 u0 d1 stale0 skip0");
  EXPECT_THAT(table_.Open()->timeline.instants(), SizeIs(2));
}

TEST_P(Operations, InsertsFillASmallFileGroup) {
  for (int id = 4; id < 8; ++id) {
    Apply(Op::kUpsert, {fmt::format(R"({{"id":{0},"t":1,"p":"a","v":{0}1}})", id)});
  }
  EXPECT_THAT(table_.Open()->slices, SizeIs(2));
  EXPECT_THAT(Stored(), ElementsAre("11", "21", "31", "41", "51", "61", "71"));
}

TEST_P(Operations, MixedWritesDoNotPileUpFileGroups) {
  Lines documents;
  for (int id = 4; id < 16; ++id) {
    documents.push_back(fmt::format(R"({{"id":{0},"t":1,"p":"a"}})", id));
    Apply(Op::kUpsert, documents);
  }
  EXPECT_LE(table_.Open()->slices.size(), 5);
  EXPECT_THAT(Stored(), SizeIs(15));
}

TEST_P(Operations, PathColumnsWidenWhereThatIsExact) {
  EXPECT_EQ(Apply(Op::kUpsert,
                  {R"({"id":"1","t":5.5,"p":"a","v":12})", R"({"id":2,"t":4.5,"p":"a","v":22})",
                   R"({"id":"x","t":1,"p":"b","v":91})"}),
            "i1 u1 d0 stale1 skip0");
  EXPECT_THAT(table_.Rows({.select = "id, t"}),
              ElementsAre(R"({"id":"1","t":5.5})", R"({"id":"2","t":5.0})", R"({"id":"3","t":5.0})",
                          R"({"id":"x","t":1.0})"));
}

TEST_P(Operations, AnOrderingThatWouldRoundDoesNotWiden) {
  Apply(Op::kUpsert, {R"({"id":1,"t":9007199254740993,"p":"a"})"});
  EXPECT_ERROR(table_.TryWrite({R"({"id":2,"t":5.5,"p":"a"})"}), "values above 2^53");
}

TEST_P(Operations, ACommitDoesNotUndoAnotherWriters) {
  const auto rival_writes = [&](size_t slice) {
    WriteOptions options;
    bool done = false;
    options.on_progress = [&](const Progress& progress) {
      if (progress.stage != Progress::Stage::kWriting || std::exchange(done, true)) return;
      const auto table = table_.Open();
      const auto rival = Unwrap(
          hudi::Transaction::Begin(table->timeline, {.action = hudi::Action::kReplaceCommit}));
      const hudi::FileSlice& group = table->slices[slice];
      ASSERT_OK(rival->Commit({.replaced_file_ids = {{group.partition, {group.file_id}}}}));
    };
    if (GetParam().log_format) options.log_format = LogFormat::kParquet;
    return table_.TryWrite({R"({"id":1,"t":9,"p":"a","v":12})"}, options);
  };
  EXPECT_OK(rival_writes(1));
  EXPECT_THAT(Stored(), ElementsAre("12", "21"));
  // The rival drops the group that is being updated, so the write starts again and inserts.
  EXPECT_EQ(Unwrap(rival_writes(0)).inserted, 1);
  EXPECT_THAT(Stored(), ElementsAre("12"));
}

TEST(WriteOptions, ThatCannotHoldAreRefused) {
  const TestTable table;
  EXPECT_ERROR(table.TryWrite({"{}"}, {.key = "id", .operation = Op::kDelete}), "no such table");
  EXPECT_ERROR(Delete(table.path(), "true"), "no such table");
  EXPECT_FALSE(std::filesystem::exists(table.path()));
  table.Write({"{}"}, {.type = TableType::kCopyOnWrite});
  EXPECT_ERROR(table.TryWrite({"{}"}, {.type = TableType::kMergeOnRead}), "cannot become");
  EXPECT_ERROR(table.TryWrite({"{}"}, {.cdc = ChangeLogging::kOpKeyOnly}), "cannot become");
  EXPECT_ERROR(table.TryWrite({"{}"}, {.operation = Op::kDelete}), "no key to delete by");
}

TEST(DeleteByKey, NeverTakesANearbyKey) {
  const TestTable table;
  table.Write({R"({"id":1,"a":1,"b":1})"},
              {.key = "id", .order_by = "a,b", .documents = {.schema = "id int, v variant"}});
  EXPECT_ERROR(table.TryWrite({R"({"id":1.5})"}, {.operation = Op::kDelete}), "input.jsonl");
  EXPECT_ERROR(table.TryWrite({R"({"id":1,"a":2})"}, {.operation = Op::kDelete}),
               "all of the ordering values, or none");
  EXPECT_EQ(table.Write({R"({"id":1})"}, {.operation = Op::kDelete}).deleted, 1);
}

TEST(KeylessTable, MergesInsertsAndDeletesByCondition) {
  const TestTable table;
  table.Write({"1", "2"});
  table.Write({"2", "3"});
  EXPECT_THAT(table.Open()->slices, SizeIs(1));
  EXPECT_EQ(Unwrap(Delete(table.path(), "data::int <> 2")).deleted, 2);
  EXPECT_THAT(Values(table, "data"), ElementsAre("2", "2"));
}

Lines Documents(int first, int count, bool compressible) {
  std::mt19937_64 random(first);
  Lines documents;
  for (int id = first; id < first + count; ++id) {
    std::string text;
    while (text.size() < 256) text += fmt::format("{:016x}", compressible ? 7 : random());
    documents.push_back(fmt::format(R"({{"id":{},"text":"{}"}})", id, text));
  }
  return documents;
}

TEST(FileSize, IsJudgedByBytesOnDisk) {
  constexpr int64_t kTarget = 100'000;
  const TestTable noisy;
  noisy.Write(Documents(0, 4000, false), {.key = "id", .file_bytes = kTarget});
  const auto snapshot = noisy.Open();
  EXPECT_GE(snapshot->slices.size(), 5);
  for (const hudi::FileSlice& slice : snapshot->slices) {
    EXPECT_GT(slice.base_file->size, kTarget * 0.7);
    EXPECT_LT(slice.base_file->size, kTarget * 1.1);
  }
  // The size is remembered, and these files are too full to take more.
  noisy.Write(Documents(4000, 300, false));
  EXPECT_THAT(noisy.Open()->slices, SizeIs(snapshot->slices.size() + 1));

  const TestTable uniform;
  uniform.Write(Documents(0, 4000, true), {.key = "id", .file_bytes = kTarget});
  EXPECT_THAT(uniform.Open()->slices, SizeIs(1));
}

TEST(FileSize, IsEvenWhereFilesHaveSeveralRowGroups) {
  const TestTable table;
  table.Write(Documents(0, 4000, false),
              {.file_bytes = 200'000, .resources = {.threads = 1, .memory_limit = 2'500'000}});
  const auto snapshot = table.Open();
  const auto [least, most] = std::ranges::minmax(
      snapshot->slices, {}, [](const hudi::FileSlice& slice) { return slice.base_file->size; });
  EXPECT_LT(most.base_file->size, 200'000);
  EXPECT_GT(least.base_file->size, most.base_file->size * 0.9);
}

/// The records of the last commit's one change file.
Lines ChangeRecords(const TestTable& table) {
  const hudi::WriteStat stat = LastCommit(table).stats.at(0);
  const std::string path = table.location().Path(stat.cdc_files.begin()->first);
  const std::string bytes = ReadWholeFile(path);
  EXPECT_EQ(stat.cdc_files.begin()->second, bytes.size());
  const hudi::StoredBlock block = Unwrap(hudi::ScanLogFile(*LocalStorage(), path)).at(0);
  EXPECT_EQ(block.type, hudi::BlockType::kCdc);
  const auto records =
      Unwrap(hudi::DecodeAvroBlock(bytes.substr(block.content_offset, block.content_size),
                                   block.Header(hudi::HeaderKey::kSchema)));
  Lines lines = Unwrap(JsonLinesOf(*Unwrap(arrow::RecordBatchReader::Make({records}))));
  std::ranges::sort(lines);
  return lines;
}

TEST(ChangeFiles, HoldWhatTheirModeAsksFor) {
  const auto change = [](ChangeLogging mode, std::string& instant) {
    const TestTable table;
    table.Write(
        {R"({"id":1,"s":{"v":{"k":1}}})", R"({"id":2,"s":{"v":{"k":2}}})", R"({"id":3})"},
        {.key = "id",
         .type = TableType::kCopyOnWrite,
         .cdc = mode,
         .documents = {.schema = "id int, s struct<v: variant>, _hoodie_is_deleted boolean"}});
    EXPECT_THAT(LastCommit(table).stats.at(0).cdc_files, IsEmpty());
    instant = table
                  .Write({R"({"id":1,"s":{"v":[]}})", R"({"id":2,"_hoodie_is_deleted":true})",
                          R"({"id":4})"})
                  .instant;
    const hudi::WriteStat stat = LastCommit(table).stats.at(0);
    EXPECT_EQ(std::tie(stat.num_writes, stat.num_inserts, stat.num_updates, stat.num_deletes),
              std::tuple(3, 1, 1, 1));
    EXPECT_EQ(stat.previous_commit, table.Open()->timeline.instants()[0].time);
    return ChangeRecords(table);
  };
  const auto row = [](int id, const char* s) {
    return fmt::format(R"({{"id":{},"s":{},"_hoodie_is_deleted":null}})", id, s);
  };
  const std::string old1 = row(1, R"({"v":{"k":1}})");
  const std::string old2 = row(2, R"({"v":{"k":2}})");
  std::string time;
  EXPECT_THAT(change(ChangeLogging::kOpKeyOnly, time),
              ElementsAre(R"({"op":"d","record_key":"2"})", R"({"op":"i","record_key":"4"})",
                          R"({"op":"u","record_key":"1"})"));
  EXPECT_THAT(change(ChangeLogging::kDataBefore, time),
              ElementsAre(R"({"op":"d","record_key":"2","before":)" + old2 + "}",
                          R"({"op":"i","record_key":"4","before":null})",
                          R"({"op":"u","record_key":"1","before":)" + old1 + "}"));
  const Lines full = change(ChangeLogging::kDataBeforeAfter, time);
  const auto record = [&](const char* op, const std::string& before, const std::string& after) {
    return fmt::format(R"({{"op":"{}","ts_ms":"{}","before":{},"after":{}}})", op, time, before,
                       after);
  };
  EXPECT_THAT(full, ElementsAre(record("d", old2, "null"), record("i", "null", row(4, "null")),
                                record("u", old1, row(1, R"({"v":[]})"))));
}

TEST(InterruptedWrite, LeavesTheOldOrTheNewRowsAndTheNextClearsUp) {
  const TestTable original;
  original.Write({R"({"id":1,"v":1})", R"({"id":2,"v":2})"},
                 {.key = "id", .type = TableType::kCopyOnWrite, .cdc = ChangeLogging::kDataBefore});
  const Lines old_rows = {"1", "2"};
  // The last of each is the number of base and change files once it is committed.
  for (const auto& [operation, new_rows, files] :
       {std::tuple(Op::kUpsert, Lines{"2", "9"}, 3), std::tuple(Op::kOverwrite, Lines{"9"}, 2)}) {
    for (int step = 0;; ++step) {
      SCOPED_TRACE(step);
      const TestTable table;
      table.CopyFrom(original.path());
      const auto storage = std::make_shared<FailingStorage>(step, FailingStorage::Fault::kForGood);
      const auto outcome = WriteTable({storage, table.path()}, {table.Input({R"({"id":1,"v":9})"})},
                                      {.operation = operation, .resources = {.threads = 1}});
      const Lines rows = Values(table, "data:v");
      ASSERT_EQ(rows, outcome.ok() || rows == new_rows ? new_rows : old_rows);
      table.Write({});
      EXPECT_THAT(table.DataFiles(), SizeIs(rows == new_rows ? files : 1));
      if (storage->fired()) continue;
      EXPECT_OK(outcome);
      EXPECT_GT(step, 4);
      break;
    }
  }
}

TEST(ChangeFiles, ALogsStatNamesItsSlice) {
  const TestTable table;
  table.Write({R"({"id":1})"}, {.key = "id", .cdc = ChangeLogging::kOpKeyOnly});
  table.Write({R"({"id":2})"});
  EXPECT_THAT(ChangeRecords(table), ElementsAre(R"({"op":"i","record_key":"2"})"));
  table.Write({R"({"id":1,"v":1})"});
  table.Write({R"({"id":2})"}, {.operation = Op::kDelete});
  const hudi::FileSlice slice = table.Open()->slices.at(0);
  const hudi::WriteStat stat = LastCommit(table).stats.at(0);
  EXPECT_EQ(stat.previous_commit, slice.base_instant_time);
  EXPECT_EQ(stat.log, (hudi::WriteStat::Log{
                          .base_file = slice.base_file->name,
                          .log_files = {slice.log_files.at(0).name, slice.log_files.at(1).name}}));
}

}  // namespace
}  // namespace varlake::test
