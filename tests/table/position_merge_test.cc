#include <arrow/io/interfaces.h>

#include <filesystem>
#include <random>

#include "table_fixture.h"
#include "varlake/parquet/writer.h"
#include "varlake/table/caches/superseded_rows.h"
#include "varlake/table/table_spec.h"
#include "varlake/upkeep.h"
#include "varlake/util/row_selection.h"

namespace varlake::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class PositionMergeTest : public testing::Test {
 protected:
  /// Two logs, which leave the times 1, 2 and 3.
  void Load() {
    table_.Write({R"({"k":1,"t":1})", R"({"k":2,"t":1})", R"({"k":3,"t":1})"},
                 {.key = "k", .order_by = "t"});
    first_log_ = table_.Write({R"({"k":3,"t":2})", R"({"k":2,"t":2})"}).instant;
    second_log_ = table_.Write({R"({"k":3,"t":3})"}).instant;
  }

  void ExpectRows() const {
    EXPECT_THAT(table_.Rows({.select = "t"}),
                ElementsAre(R"({"t":1})", R"({"t":2})", R"({"t":3})"));
  }

  bool ReadsKeys(ScanOptions options = {}) const {
    options.select = "t";
    const auto reader = Unwrap(Scan({table_.path()}, options));
    Unwrap(JsonLinesOf(*reader));
    return std::ranges::any_of(reader->statistics().column_bytes, [](const auto& column) {
      return column.first == "_hoodie_record_key";
    });
  }

  std::string Notes(const std::string& instant = "") const {
    return JoinPath(AuxPath(table_.location(), "superseded"), instant);
  }

  TestTable table_;
  std::string first_log_;
  std::string second_log_;
};

TEST_F(PositionMergeTest, KeysAreReadOnlyWhereALogHasNoNote) {
  Load();
  EXPECT_FALSE(ReadsKeys());
  ExpectRows();
  fs::remove(Notes(second_log_));
  EXPECT_TRUE(ReadsKeys());
  ExpectRows();
  EXPECT_FALSE(ReadsKeys({.as_of = first_log_}));
  EXPECT_THAT(table_.Rows({.select = "t", .as_of = first_log_}),
              ElementsAre(R"({"t":1})", R"({"t":2})", R"({"t":2})"));
}

TEST_F(PositionMergeTest, ADamagedOrMisplacedNoteIsIgnored) {
  Load();
  const std::string whole = ReadWholeFile(Notes(first_log_));
  Lines contents = {ReadWholeFile(Notes(second_log_))};
  for (size_t i = 0; i < whole.size(); ++i) {
    contents.push_back(whole.substr(0, i));
    contents.push_back(whole);
    contents.back()[i] ^= 1;
  }
  for (const std::string& content : contents) {
    WriteWholeFile(Notes(first_log_), content);
    ExpectRows();
  }
}

TEST_F(PositionMergeTest, ANoteHoldsOnlyAfterTheFilesThatItWasMadeFor) {
  Load();
  const hudi::FileSlice slice = table_.Open()->slices.at(0);
  EXPECT_TRUE(SupersededRows::Load(table_.location(), slice));
  std::vector<hudi::FileSlice> others(4, slice);
  others[0].base_file.reset();
  others[1].base_file = slice.log_files[0];
  others[2].log_files.erase(others[2].log_files.begin());
  ++others[3].log_files[1].size;
  for (const hudi::FileSlice& other : others) {
    EXPECT_FALSE(SupersededRows::Load(table_.location(), other));
  }
}

TEST_F(PositionMergeTest, NotesGoWithTheirLogs) {
  Load();
  ASSERT_OK(Compact(table_.path()).status());
  EXPECT_TRUE(fs::is_empty(Notes()));
  ExpectRows();
}

TEST_F(PositionMergeTest, ADeleteThatSparesATwinDoesSoUnderBothMerges) {
  table_.Write({R"({"k":1,"t":1})", R"({"k":2,"t":2})", R"({"k":3,"t":3})"},
               {.key = "k",
                .base_format = FileFormat::kParquet,
                .documents = {.schema = "k bigint, t bigint"}});
  // The second row gets the first one's key, which only another engine's insert would do.
  const auto reader = Unwrap(Scan({table_.path()}, {.select = "_hoodie_record_key, k, t"}));
  auto rows = Unwrap(reader->Next());
  const auto keys = Unwrap(TakeRows(rows->column(0), std::vector<int32_t>{0, 0, 2}));
  rows = Unwrap(rows->SetColumn(0, rows->schema()->field(0), keys));
  const auto plan = Unwrap(PlanParquetFile(rows->schema(), {}));
  const auto encoder = plan->NewEncoder();
  ASSERT_OK(encoder->Append(*rows));
  const std::string base = table_.location().Path(table_.DataFiles().at(0));
  fs::remove(base);
  const auto file = Unwrap(LocalStorage()->Create(base));
  const auto writer = plan->NewWriter(file);
  ASSERT_OK(writer->Append(*Unwrap(encoder->Finish())));
  ASSERT_OK(writer->Finish());
  ASSERT_OK(file->Close());

  EXPECT_EQ(Unwrap(Delete(table_.path(), "t = 1")).deleted, 1);
  const Lines left = {R"({"t":2})", R"({"t":3})"};
  EXPECT_EQ(table_.Rows({.select = "t"}), left);
  fs::remove_all(Notes());
  EXPECT_EQ(table_.Rows({.select = "t"}), left);
}

TEST_F(PositionMergeTest, AgreesWithTheMergeByKeyAfterRandomWrites) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const auto documents = [&](int step) {
    Lines lines;
    for (size_t left = step == 0 ? 3000 : 1 + random() % 100; left > 0; --left) {
      const auto key = random() % 2000;
      const auto time = step + random() % 5;
      lines.push_back(fmt::format(R"({{"k":{},"t":{},"p":{}}})", key, time, random() % 2));
    }
    return lines;
  };
  table_.Write(documents(0), {.key = "k", .order_by = "t", .partition_by = "p"});
  for (int step = 1; step <= 12; ++step) {
    SCOPED_TRACE(step);
    const WriteOptions options{
        .operation = step % 4 == 0 ? WriteOperation::kDelete : WriteOperation::kUpsert,
        .log_format = step % 3 == 0 ? LogFormat::kAvro : LogFormat::kParquet};
    if (step % 5 == 0) {
      ASSERT_OK(Delete(table_.path(), fmt::format("t = {}", step - 2)).status());
    } else {
      table_.Write(documents(step), options);
    }
    ASSERT_FALSE(ReadsKeys());
    const Lines by_position = table_.Rows();
    const std::string aside = table_.path() + ".notes";
    fs::rename(Notes(), aside);
    ASSERT_TRUE(ReadsKeys());
    ASSERT_EQ(by_position, table_.Rows());
    fs::rename(aside, Notes());
  }
}

}  // namespace
}  // namespace varlake::test
