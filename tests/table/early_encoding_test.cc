// A load that outgrows its memory encodes row groups before it knows that they will be written.

#include <climits>

#include "upkeep_fixture.h"
#include "varlake/inspect.h"
#include "varlake/parquet/reader.h"
#include "varlake/storage/failures.h"
#include "varlake/table/files/distribute.h"
#include "varlake/table/write/early_encoder.h"
#include "varlake/table/write/write.h"
#include "varlake/table/write/write_input.h"

namespace varlake::test {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::SizeIs;

constexpr int kRows = 8000;

/// Spelt as a scan gives them back. About a megabyte for kRows.
Lines Events(int first, int end, int version, std::string_view more = "") {
  Lines documents;
  for (int id = first; id < end; ++id) {
    const uint64_t noise = id * uint64_t{0x9E3779B97F4A7C15};
    documents.push_back(fmt::format(R"({{"a":[{}],"id":"{:x}","text":"{:x}{:-<60}","v":{}{}}})",
                                    id % 3 == 0 ? "" : "1,{\"b\":2.5}", noise, ~noise, id, version,
                                    more));
  }
  return documents;
}

Lines operator+(Lines left, const Lines& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Lines Sorted(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

/// One thread, since one that is held up can end the bet.
WriteOptions Tight(WriteOptions options = Keyed()) {
  options.base_format = FileFormat::kParquet;
  options.resources = {.threads = 1, .memory_limit = 1 << 20};
  return options;
}

Lines DocumentsOf(const TestTable& table) {
  Lines rows = Unwrap(table.TryScan({.select = "data"}));
  for (std::string& row : rows) row = row.substr(8, row.size() - 9);
  return rows;
}

std::unique_ptr<StagedInput> Stage(const TestTable& table, const Lines& documents,
                                   const WriteOptions& options) {
  const WriteInput input =
      Unwrap(OpenWriteInput(table.location(), FileInputs({table.Input(documents)}), options));
  const WriteTarget target = Unwrap(WriteTarget::Open(table.location(), input.options));
  const auto early = EarlyEncoder::For(target, input.reader->options());
  return Unwrap(
      StageInput(*input.reader, target.spec, target.stored_schema(), options, {}, early.get()));
}

/// The percentage of the documents that a write would encode early.
int64_t PercentEarly(const TestTable& table, const Lines& documents, const WriteOptions& options) {
  const auto staged = Stage(table, documents, options);
  int64_t rows = 0;
  for (const StagedChunk& chunk : staged->chunks) rows += chunk.encoded.run ? chunk.num_rows : 0;
  return 100 * rows / staged->num_rows;
}

ParquetFile OpenFile(const TestTable& table, const std::string& name) {
  const std::string path = JoinPath(table.path(), name);
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path));
  return Unwrap(OpenParquet({LocalStorage(), path, 0, size}, std::make_shared<ReadMeter>()));
}

/// The stored type of the documents in each file.
Lines StoredTypes(const TestTable& table) {
  Lines types;
  for (const std::string& name : table.DataFiles()) {
    types.push_back(OpenFile(table, name).schema->GetFieldByName("data")->type()->ToString());
  }
  return types;
}

/// Writes while `rival` does its work between the reading of the input and the commit.
void WriteAfter(const std::function<void()>& rival, const TestTable& table, const Lines& documents,
                const WriteOptions& options) {
  struct Delayed : FailingStorage {
    Delayed() : FailingStorage(INT_MAX, Fault::kForGood) {}
    Result<std::unique_ptr<FileLock>> Lock(const LockPaths& paths) override {
      if (before) std::exchange(before, nullptr)();
      return FailingStorage::Lock(paths);
    }
    std::function<void()> before;
  };
  const TestTable inputs;
  const auto storage = std::make_shared<Delayed>();
  storage->before = rival;
  ASSERT_OK(WriteTable({storage, table.path()}, {inputs.Input(documents)}, options));
}

TEST(EarlyEncoding, GivesOneFileWithTheRowsInOrder) {
  const Lines documents = Events(0, kRows, 1);
  const Lines blank(20'000, "");
  const Lines with_gaps = blank + Events(0, 3000, 1) + blank + Events(3000, kRows, 1) + blank;
  for (const char* shredding : {"auto", "off", "unmarked", "v int, a array<variant>"}) {
    for (WriteOptions options : {Tight(), Tight({})}) {
      SCOPED_TRACE(shredding);
      options.documents.shredding = {shredding};
      const TestTable table;
      EXPECT_GT(PercentEarly(table, with_gaps, options), 60);
      EXPECT_EQ(table.Write(with_gaps, options).inserted, kRows);
      EXPECT_THAT(table.DataFiles(), SizeIs(1));
      EXPECT_TRUE(DocumentsOf(table) == documents);
      Lines numbers = table.Rows({.select = "_hoodie_commit_seqno"});
      EXPECT_EQ(std::ranges::adjacent_find(numbers), numbers.end());
    }
  }
}

TEST(EarlyEncoding, MakesARowGroupOfEachRunAndUsesThePagesOfThoseThatFeedNoOtherFile) {
  const TestTable table;
  const Lines documents = Events(0, kRows, 1);
  const auto staged = Stage(table, documents, Tight());
  const std::vector<EarlyRowGroups::Run>& runs = staged->early.runs;
  table.Write(documents, Tight());
  const ParquetFile file = OpenFile(table, table.DataFiles().at(0));
  ASSERT_THAT(file.row_groups, SizeIs(runs.size()));
  for (size_t i = 0; i < runs.size(); ++i) {
    EXPECT_EQ(file.row_groups[i]->first_row(), staged->chunks[runs[i].first_chunk].first_row);
  }

  Distribution job{.chunks = staged->ToWrite(),
                   .destination_of_row = std::vector<int32_t>(kRows),
                   .destinations = {{}, {}},
                   .schema = table.Open()->schema};
  job.destination_of_row[file.row_groups.at(1)->first_row()] = kNowhere;
  job.destination_of_row[file.row_groups.at(2)->first_row()] = 1;
  staged->early.ApplyTo(job, staged->ToWrite());
  for (size_t i = 0; i < runs.size(); ++i) {
    EXPECT_EQ(job.head_starts.at(2 + i).encoder != nullptr, runs[i].encoded != nullptr && i != 2);
  }
}

TEST(EarlyEncoding, KeepsEachDocumentWithItsKeyAndOrderOnAnyThreads) {
  // Such a fraction gets a column of its own, after the documents.
  const Lines documents = Events(0, kRows, 1, R"(,"w":0.12345678901234567891)");
  for (const int threads : {1, 2, 3, 4}) {
    WriteOptions options = Tight({.key = "id", .order_by = "w"});
    options.resources.threads = threads;
    const TestTable table;
    table.Write(documents, options);
    EXPECT_TRUE(Sorted(DocumentsOf(table)) == Sorted(documents));
    EXPECT_THAT(table.Rows({.where = "id = data:id::string and _hoodie_record_key = id"}),
                SizeIs(kRows));
    EXPECT_THAT(table.Rows({.where = "id = '9e3779b97f4a7c15'"}), SizeIs(1));
  }
}

TEST(EarlyEncoding, LeavesOutRowsThatLoseAfterTheyWereEncoded) {
  // In the first chunk of a run, in a later one, for whole runs, and against an earlier row.
  const Lines newer = Events(0, 1, 2) + Events(700, 702, 2) + Events(2000, 5000, 2);
  const Lines input = Events(0, kRows, 1) + newer + Events(6000, 6100, 0);
  for (const char* shredding : {"auto", "off", "a array<struct<b: decimal(30,1)>>"}) {
    WriteOptions options = Tight();
    options.documents.shredding = {shredding};
    const TestTable table;
    EXPECT_GT(PercentEarly(table, input, options), 60);
    EXPECT_EQ(table.Write(input, options).inserted, kRows);
    EXPECT_TRUE(DocumentsOf(table) ==
                Events(1, 700, 1) + Events(702, 2000, 1) + Events(5000, kRows, 1) + newer);
    EXPECT_THAT(table.Rows({.where = "id = data:id::string and v = data:v::int"}), SizeIs(kRows));
  }
}

TEST(EarlyEncoding, StopsAtAKeyThatRepeatsNearby) {
  const Lines input = Events(0, 3001, 1) + Events(3000, kRows, 2);
  const TestTable table;
  EXPECT_THAT(PercentEarly(table, input, Tight()), testing::AllOf(testing::Gt(15), Le(38)));
  table.Write(input, Tight());
  EXPECT_TRUE(Sorted(DocumentsOf(table)) == Sorted(Events(0, 3000, 1) + Events(3000, kRows, 2)));
}

TEST(EarlyEncoding, StillShredsAFieldThatComesLate) {
  for (const int first : {kRows / 2, kRows - 500}) {
    const Lines input = Events(0, first, 1) + Events(first, kRows, 1, R"(,"x_late":true)");
    const TestTable table;
    EXPECT_GT(PercentEarly(table, input, Tight()), 25);
    table.Write(input, Tight());
    EXPECT_THAT(StoredTypes(table), testing::Contains(HasSubstr("x_late")));
    EXPECT_TRUE(Sorted(DocumentsOf(table)) == Sorted(input));
  }
}

TEST(EarlyEncoding, NoticesOneFieldAmongManyThatComesLateOrChangesItsType) {
  std::string many;
  for (int i = 100; i < 250; ++i) many += fmt::format(R"(,"w{}":1)", i);
  for (const char* before : {"", R"(,"x":1)"}) {
    const Lines input =
        Events(0, 900, 1, many + before) + Events(900, 1800, 1, many + R"(,"x":true)");
    const TestTable table;
    EXPECT_GT(PercentEarly(table, input, Tight()), 25);
    table.Write(input, Tight());
    EXPECT_THAT(StoredTypes(table), testing::Contains(HasSubstr("bool")));
  }
}

TEST(EarlyEncoding, KeepsToTheFileSize) {
  const Lines documents = Events(0, 5 * kRows, 1);
  WriteOptions options = Tight();
  options.file_bytes = 600'000;
  const TestTable table;
  EXPECT_GT(PercentEarly(table, documents, options), 90);
  table.Write(documents, options);
  EXPECT_GT(table.DataFiles().size(), 2);
  const auto snapshot = table.Open();
  for (const hudi::FileSlice& slice : snapshot->slices) {
    EXPECT_THAT(slice.base_file->size, testing::AllOf(testing::Gt(300'000), Le(630'000)));
  }
  EXPECT_TRUE(Sorted(DocumentsOf(table)) == Sorted(documents));
}

TEST(EarlyEncoding, IsOnlyTriedWhereAllRowsShouldBeNew) {
  const Lines documents = Events(0, kRows, 1);
  const TestTable table;
  EXPECT_EQ(PercentEarly(table, Events(0, 1000, 1), Tight()), 0);
  EXPECT_EQ(PercentEarly(table, documents, Tight({.partition_by = "v"})), 0);
  const TestTable keyless;
  keyless.Write(Events(0, 1, 0), Tight({}));
  EXPECT_EQ(PercentEarly(keyless, documents, Tight({})), 0);
  table.Write(Events(0, 1, 0, R"(,"w":1)"), Tight());
  EXPECT_EQ(PercentEarly(table, documents, Tight()), 0);
  const WriteOptions overwrite = Tight({.operation = WriteOperation::kOverwrite});
  EXPECT_GT(PercentEarly(table, documents, overwrite), 60);
  table.Write(documents, overwrite);
  EXPECT_TRUE(DocumentsOf(table) == documents);
}

TEST(EarlyEncoding, UpsertsIntoWhatARivalWroteMeanwhile) {
  for (const TableType type : {TableType::kMergeOnRead, TableType::kCopyOnWrite}) {
    for (const LogFormat logs : {LogFormat::kParquet, LogFormat::kAvro}) {
      WriteOptions options = Tight();
      options.type = type;
      options.log_format = logs;
      const TestTable table;
      const Lines newer = Events(3000, 3100, 2) + Events(kRows, kRows + 5, 0);
      // Too small for the new rows to join the rival's file.
      if (logs == LogFormat::kAvro) options.file_bytes = 300'000;
      WriteAfter([&] { table.Write(Events(500, 1500, 0) + newer, options); }, table,
                 Events(0, kRows, 1), options);
      EXPECT_TRUE(Sorted(DocumentsOf(table)) ==
                  Sorted(Events(0, 3000, 1) + Events(3100, kRows, 1) + newer));
    }
  }
}

TEST(EarlyEncoding, GivesWayToAFormatOrPinThatWasChosenMeanwhile) {
  const Lines documents = Events(0, kRows, 1);
  WriteOptions own = Tight();
  own.base_format.reset();
  const TestTable vortex;
  const auto create = [&] {
    vortex.Write({}, {.key = "id", .order_by = "v", .base_format = FileFormat::kVortex});
  };
  WriteAfter(create, vortex, documents, own);
  EXPECT_THAT(vortex.DataFiles(), Each(testing::EndsWith(".vortex")));
  EXPECT_TRUE(DocumentsOf(vortex) == documents);

  const TestTable pinned;
  pinned.Write({}, Tight());
  WriteAfter([&] { ASSERT_OK(Pin(pinned.path(), {"x_rare::bigint"})); }, pinned, documents, own);
  EXPECT_THAT(StoredTypes(pinned), Each(HasSubstr("x_rare")));
  EXPECT_TRUE(DocumentsOf(pinned) == documents);
}

TEST(EarlyEncoding, StartsAgainWhenItIsOvertaken) {
  struct Robbed : FailingStorage {
    Robbed() : FailingStorage(INT_MAX, Fault::kForGood) {}
    Status PublishIfLocked(const std::string& path, std::string_view content) override {
      return ++commits == 1 ? AsOvertaken(Status::IOError("robbed")) : Publish(path, content);
    }
    int commits = 0;
  };
  const TestTable table;
  const auto storage = std::make_shared<Robbed>();
  const Lines input = Events(0, kRows, 1) + Events(700, 701, 2);
  ASSERT_OK(WriteTable({storage, table.path()}, {table.Input(input)}, Tight()));
  EXPECT_EQ(storage->commits, 2);
  EXPECT_TRUE(DocumentsOf(table) ==
              Events(0, 700, 1) + Events(701, kRows, 1) + Events(700, 701, 2));
}

}  // namespace
}  // namespace varlake::test
