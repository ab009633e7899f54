#include "varlake/table/caches/key_index.h"

#include <array>
#include <filesystem>
#include <map>

#include "table_fixture.h"
#include "varlake/table/table_spec.h"
#include "varlake/upkeep.h"
#include "varlake/util/hash.h"

namespace varlake::test {
namespace {

namespace fs = std::filesystem;

std::string KeyOf(int64_t row) { return fmt::format("{:016x}", HashBytes(std::to_string(row))); }

class KeyIndexFile : public testing::Test {
 protected:
  /// The budget is small, so that rows go by way of the disk.
  void Write(int64_t rows) const {
    KeyBuckets buckets(rows, /*workers=*/1, /*memory_budget=*/64 << 10);
    for (int64_t row = rows - 1; row >= 0; --row) {
      const std::string key = KeyOf(row);
      ASSERT_OK(buckets.Add(0, HashBytes(key), {row, key, std::to_string(row % 7)}));
    }
    ASSERT_OK(KeyIndex::Write(file_, buckets, rows, /*threads=*/2));
  }

  /// Which of the rows below `end`, in steps, the index has.
  Result<std::vector<int64_t>> Find(int64_t end, int64_t step = 1) const {
    std::vector<uint64_t> hashes;
    for (int64_t row = 0; row < end; row += step) hashes.push_back(HashBytes(KeyOf(row)));
    std::ranges::sort(hashes);
    ARROW_ASSIGN_OR_RAISE(const KeyIndex index, KeyIndex::Open(file_));
    ARROW_ASSIGN_OR_RAISE(const auto matches, index.Find(hashes));
    std::vector<int64_t> rows;
    for (const KeyIndex::Match& match : matches) {
      EXPECT_EQ(match.key, KeyOf(match.row));
      EXPECT_EQ(match.ordering, std::to_string(match.row % 7));
      rows.push_back(match.row);
    }
    std::ranges::sort(rows);
    return rows;
  }

  TempDir folder_;
  KeyIndex::File file_{LocalStorage(), folder_ / "index", Fingerprint().Add("a file")};
};

TEST_F(KeyIndexFile, FindsExactlyTheRowsThatItHolds) {
  for (const int64_t rows : {0, 1, 129, 40'000}) {
    fs::remove(file_.path);
    Write(rows);
    for (const int64_t step : {1, 9'973}) {
      std::vector<int64_t> expected;
      for (int64_t row = 0; row < rows; row += step) expected.push_back(row);
      EXPECT_EQ(Unwrap(Find(rows + 1000, step)), expected) << rows << " rows, step " << step;
    }
  }
}

TEST_F(KeyIndexFile, NoticesEveryChangedByteAndEveryCut) {
  Write(2);
  const std::string whole = ReadWholeFile(file_.path);
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& content : {changed, whole.substr(0, i)}) {
      WriteWholeFile(file_.path, content);
      ASSERT_FALSE(Find(2).ok()) << "byte " << i << " of " << content.size();
    }
  }
}

TEST_F(KeyIndexFile, DoesNotOpenForAnotherFile) {
  Write(20);
  ASSERT_OK(Find(20).status());
  file_.fingerprint = Fingerprint().Add("another file");
  EXPECT_FALSE(KeyIndex::Open(file_).ok());
}

/// Just large enough to get an index. Every row starts at the time 10.
class IndexedTable : public testing::Test {
 protected:
  static constexpr int64_t kRows = 33'000;

  static std::string Document(const std::string& key, int time) {
    return fmt::format(R"({{"k":"{}","t":{}}})", key, time);
  }

  static Lines Documents(int64_t count, int time) {
    Lines documents;
    for (int64_t row = 0; row < count; ++row) documents.push_back(Document(KeyOf(row), time));
    return documents;
  }

  void Load(const Lines& more = {}) const {
    Lines documents = Documents(kRows, 10);
    documents.insert(documents.end(), more.begin(), more.end());
    table_.Write(documents, {.key = "k", .order_by = "t"});
  }

  /// How many were inserted, updated and stale.
  std::array<int64_t, 3> Upsert(const Lines& documents) const {
    const WriteSummary summary = table_.Write(documents);
    return {summary.inserted, summary.updated, summary.stale};
  }

  Lines IndexFiles() const {
    const std::string folder = AuxPath(table_.location(), "keys");
    Lines files;
    for (const FileEntry& entry : Unwrap(LocalStorage()->List(folder))) {
      files.push_back(JoinPath(folder, entry.name));
    }
    return files;
  }

  TestTable table_;
};

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

TEST_F(IndexedTable, IsBuiltOnlyForASmallBatchThatMayMatch) {
  Load();
  EXPECT_THAT(Upsert(Documents(1000, 5)), ElementsAre(0, 0, 1000));
  EXPECT_THAT(Upsert({Document("z", 10)}), ElementsAre(1, 0, 0));
  EXPECT_THAT(IndexFiles(), IsEmpty());
  EXPECT_THAT(Upsert(Documents(10, 5)), ElementsAre(0, 0, 10));
  EXPECT_THAT(IndexFiles(), SizeIs(1));
}

TEST_F(IndexedTable, AnUpsertReadsNoDataFileThatItHasNoNeedOf) {
  Load();
  Upsert(Documents(1, 20));
  std::map<std::string, std::string> contents;
  for (const std::string& name : table_.DataFiles()) {
    const std::string path = table_.location().Path(name);
    contents[path] = ReadWholeFile(path);
    WriteWholeFile(path, std::string(contents[path].size(), '\0'));
  }
  EXPECT_THAT(Upsert({Document(KeyOf(1), 9), Document(KeyOf(kRows - 1), 30)}),
              ElementsAre(0, 1, 1));
  for (const auto& [path, content] : contents) WriteWholeFile(path, content);
  EXPECT_THAT(table_.Rows({.select = "t", .where = "t > 10"}),
              ElementsAre(R"({"t":20})", R"({"t":30})"));
}

TEST_F(IndexedTable, LogsOverruleTheIndexOfTheBaseFile) {
  Load();
  Upsert(Documents(3, 20));
  table_.Write(Documents(1, 20), {.operation = WriteOperation::kDelete});
  for (const bool has_notes : {true, false}) {
    if (!has_notes) fs::remove_all(AuxPath(table_.location(), "superseded"));
    EXPECT_THAT(Upsert({Document(KeyOf(1), 15), Document(KeyOf(2), 19)}), ElementsAre(0, 0, 2));
    EXPECT_EQ(table_.Write(Documents(1, 20), {.operation = WriteOperation::kDelete}).skipped, 1);
  }
  EXPECT_THAT(Upsert(Documents(4, 20)), ElementsAre(1, 3, 0));
  EXPECT_THAT(table_.Rows({.select = "t", .where = "t = 20"}), SizeIs(4));
  EXPECT_THAT(table_.Rows({.select = "t"}), SizeIs(kRows));
}

TEST_F(IndexedTable, ALargeLogGetsAnIndexOfItsOwn) {
  Load();
  table_.Write(Documents(kRows, 20));
  EXPECT_THAT(Upsert({Document(KeyOf(7), 15), Document(KeyOf(8), 25)}), ElementsAre(0, 1, 1));
  EXPECT_THAT(IndexFiles(), SizeIs(2));
  EXPECT_THAT(Upsert({Document(KeyOf(7), 21), Document(KeyOf(8), 21)}), ElementsAre(0, 1, 1));
  EXPECT_THAT(table_.Rows({.select = "t", .where = "t <> 20"}),
              ElementsAre(R"({"t":21})", R"({"t":25})"));
}

TEST_F(IndexedTable, KeysWithOneHashStayApart) {
  const std::string stored = "ぁa𤀁ぁa𤀁0123456789abcdef";
  const std::string other = "'~lt$!f#'~lt$!f#0123456789abcdef";
  ASSERT_EQ(HashBytes(stored), HashBytes(other));
  Load({Document(stored, 50)});
  EXPECT_THAT(Upsert({Document(stored, 40)}), ElementsAre(0, 0, 1));
  ASSERT_THAT(IndexFiles(), SizeIs(1));
  EXPECT_THAT(Upsert({Document(other, 60)}), ElementsAre(1, 0, 0));
  EXPECT_THAT(table_.Rows({.select = "t", .where = "t > 10"}),
              ElementsAre(R"({"t":50})", R"({"t":60})"));
}

TEST_F(IndexedTable, ADamagedIndexIsRebuilt) {
  Load();
  Upsert(Documents(100, 5));
  const std::string path = IndexFiles().at(0);
  const std::string whole = ReadWholeFile(path);
  const size_t half = whole.size() / 2;
  for (const std::string& damaged :
       {whole.substr(0, half), std::string(half, 'x') + whole.substr(half)}) {
    WriteWholeFile(path, damaged);
    EXPECT_THAT(Upsert(Documents(100, 5)), ElementsAre(0, 0, 100));
    const std::string rebuilt = ReadWholeFile(path);
    EXPECT_TRUE(rebuilt.size() == whole.size() && rebuilt != damaged);
  }
}

TEST_F(IndexedTable, AnIndexThatCannotBeStoredIsDoneWithout) {
  Load();
  WriteWholeFile(AuxPath(table_.location(), "keys"), "not a folder");
  EXPECT_THAT(Upsert(Documents(10, 20)), ElementsAre(0, 10, 0));
}

TEST_F(IndexedTable, AnIndexGoesWithItsFile) {
  Load();
  Upsert(Documents(10, 20));
  const Lines before = IndexFiles();
  ASSERT_THAT(before, SizeIs(1));
  ASSERT_OK(Compact(table_.path()).status());
  EXPECT_THAT(IndexFiles(), IsEmpty());
  EXPECT_THAT(Upsert(Documents(20, 15)), ElementsAre(0, 10, 10));
  EXPECT_THAT(IndexFiles(), ElementsAre(testing::Ne(before[0])));
}

}  // namespace
}  // namespace varlake::test
