#include <fstream>

#include "upkeep_fixture.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/ledger/ledger.h"
#include "varlake/table/write/write.h"

namespace varlake::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

std::string Text(int first, int end) {
  std::string text;
  for (int n = first; n < end; ++n) text += fmt::format("{{\"n\":{}}}\n", n);
  return text;
}

/// A table without a key, so that a line taken twice shows.
class Resume : public ::testing::Test {
 protected:
  void Append(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name, std::ios::app) << text;
  }

  Result<WriteSummary> Run(WriteOptions options = {}) const {
    options.resume = true;
    return Write(table_.path(), {folder_ / ""}, options);
  }
  int64_t Taken(const WriteOptions& options = {}) const { return Unwrap(Run(options)).inserted; }

  static void ExpectEachOnce(const TestTable& table, int end) {
    Lines expected;
    for (int n = 0; n < end; ++n) expected.push_back(fmt::format(R"({{"n":{}}})", n));
    std::ranges::sort(expected);
    EXPECT_EQ(table.Rows({.select = "data:n"}), expected);
  }

  TestTable table_;
  TempDir folder_;
};

TEST_F(Resume, TakesWhatFilesAndFoldersHaveGained) {
  Append("b é%41.jsonl", Text(0, 3));
  EXPECT_EQ(Taken(), 3);
  EXPECT_EQ(Unwrap(Run()).instant, "");
  Append("b é%41.jsonl", Text(3, 5) + R"({"n":)");
  Append("a.jsonl", Text(6, 8));
  Append("c.jsonl", "");
  EXPECT_EQ(Taken(), 4);
  Append("b é%41.jsonl", "5}");
  Append("c.jsonl", Text(8, 9));
  EXPECT_EQ(Taken(), 2);
  Append("b é%41.jsonl", "\n" + Text(9, 10));
  EXPECT_EQ(Taken(), 1);
  ExpectEachOnce(table_, 10);
}

TEST_F(Resume, GoesOnAfterABadLineIsMended) {
  Append("a.jsonl", Text(0, 5) + "{oops\n" + Text(6, 9));
  const WriteOptions in_twos = {.commit_every = {.documents = 2}};
  EXPECT_ERROR(Run(in_twos), "line 6");
  EXPECT_ERROR(Run(in_twos), "line 6");
  ExpectEachOnce(table_, 4);
  WriteWholeFile(folder_ / "a.jsonl", Text(0, 9));
  EXPECT_EQ(Taken(in_twos), 5);
  ExpectEachOnce(table_, 9);
}

TEST_F(Resume, GoesOnInsideAnArray) {
  Append("a.json", R"([{"n":0}, {"n":1},)"
                   "\n"
                   R"({"n":2}, {"n")");
  EXPECT_EQ(Taken({.commit_every = {.documents = 2}}), 3);
  Append("a.json", R"(:3}])");
  EXPECT_EQ(Taken(), 1);
  ExpectEachOnce(table_, 4);
}

TEST_F(Resume, NoticesAFileThatWasReplacedOrTruncated) {
  const std::string large = Text(0, 20'000);
  Append("a.jsonl", large);
  EXPECT_EQ(Taken(), 20'000);
  for (const std::string& text : {Text(1, 20'002), Text(0, 19'999), std::string(),
                                  Text(0, 10'000) + " " + Text(10'000, 20'001)}) {
    WriteWholeFile(folder_ / "a.jsonl", text);
    EXPECT_ERROR(Run(), "a.jsonl was replaced or truncated");
  }
  WriteWholeFile(folder_ / "a.jsonl", Text(20'000, 20'002));
  EXPECT_EQ(Taken({.retake_changed = true}), 2);
  EXPECT_EQ(Taken(), 0);
  ExpectEachOnce(table_, 20'002);
}

TEST_F(Resume, FollowsLogsThatRotateButTakesACopy) {
  Append("log", Text(0, 2));
  EXPECT_EQ(Taken(), 2);
  for (const int n : {2, 4, 6}) {
    Append("log", Text(n, n + 1));
    for (int older = n / 2 - 1; older > 0; --older) {
      fs::rename(folder_ / fmt::format("log.{}", older),
                 folder_ / fmt::format("log.{}", older + 1));
    }
    fs::rename(folder_ / "log", folder_ / "log.1");
    Append("log", Text(n + 1, n + 2));
    EXPECT_THAT(Unwrap(Run()).warnings, ElementsAre(HasSubstr("under another name")));
    ExpectEachOnce(table_, n + 2);
  }
  fs::copy(folder_ / "log", folder_ / "copy");
  EXPECT_EQ(Taken(), 1);
}

TEST_F(Resume, RecordsANewNameAlthoughNothingIsRead) {
  Append("log", Text(0, 2));
  EXPECT_EQ(Taken(), 2);
  fs::rename(folder_ / "log", folder_ / "log.1");
  EXPECT_THAT(Unwrap(Run()).warnings, ElementsAre(HasSubstr("under another name")));
  const WriteSummary again = Unwrap(Run());
  EXPECT_THAT(again.warnings, SizeIs(0));
  EXPECT_EQ(again.instant, "");
  fs::remove(folder_ / "log.1");
  Append("log", Text(2, 3));
  EXPECT_EQ(Taken(), 1);
  ExpectEachOnce(table_, 3);
}

TEST_F(Resume, RemembersManyFilesThroughOtherCommitsAndArchiving) {
  for (int n = 0; n < 80; ++n) {
    Append(std::to_string(n), Text(n, n + 1));
    if (n % 20 == 19) EXPECT_EQ(Taken({.upkeep = {.active_commits = 1}}), 20);
  }
  EXPECT_LT(Unwrap(Ledger::Read(table_.Open()->timeline)).positions.size(), 100);
  table_.Write({R"({"n":80})"});
  ASSERT_OK(Cluster(table_.path(), "data:n"));
  const auto foreign = Unwrap(hudi::Transaction::Begin(table_.Open()->timeline, {}));
  ASSERT_OK(foreign->Commit({.schema = Unwrap(table_.Open()->timeline.ReadAvroSchema())}));
  ASSERT_OK(Clean(table_.path(), {.retention = {.commits = 1}}));
  ASSERT_THAT(table_.Open()->timeline.CommittedWrites(), SizeIs(1));
  Append("7", Text(81, 82));
  EXPECT_EQ(Taken(), 1);
  ExpectEachOnce(table_, 82);

  const auto files = Unwrap(LocalStorage()->List(LedgerPath(table_.location())));
  ASSERT_THAT(files, SizeIs(2));
  const std::string older = LedgerPath(table_.location(), files[0].name);
  WriteWholeFile(older, ReadWholeFile(older).substr(0, 300));
  EXPECT_ERROR(Run(), "damaged");
}

TEST_F(Resume, RecordsLinesThatChangedNoRow) {
  table_.Write({R"({"n":0,"v":1})"}, {.key = "n", .order_by = "v"});
  Append("a.jsonl", R"({"n":0,"v":0})"
                    "\n");
  EXPECT_EQ(Unwrap(Run()).stale, 1);
  EXPECT_EQ(Unwrap(Run()).read, 0);
}

TEST_F(Resume, LetsOnlyOneOfTwoWritesTakeALine) {
  Append("a.jsonl", Text(0, 4));
  WriteOptions interrupted = {.commit_every = {.documents = 2}};
  interrupted.on_commit = [&](const WriteSummary& /*commit*/) { EXPECT_EQ(Taken(), 2); };
  EXPECT_ERROR(Run(interrupted), "another write has meanwhile taken lines");
  ExpectEachOnce(table_, 4);
}

TEST_F(Resume, TakesEachLineOnceWhereverAWriterDies) {
  table_.Write({R"({"n":0})"});
  Append("a.jsonl", Text(1, 4));
  const WriteOptions options = {.commit_every = {.documents = 2}, .resume = true};
  const auto write = [&](const hudi::TableLocation& table) {
    return WriteTable(table, {folder_ / "a.jsonl"}, options).status();
  };
  KillAtEachStep(table_, write, [&](const TestTable& table) {
    ASSERT_OK(write(table.location()));
    ExpectEachOnce(table, 4);
  });
}

TEST_F(Resume, RefusesWhatHasNoPositions) {
  Append("a.jsonl", Text(0, 1));
  EXPECT_TRUE(IsUsageError(Write(table_.path(), {"-"}, {.resume = true}).status()));
  EXPECT_TRUE(IsUsageError(Run({.operation = WriteOperation::kOverwrite}).status()));
  EXPECT_TRUE(IsUsageError(Run({.commit_every = {.documents = 0}}).status()));
  EXPECT_FALSE(fs::exists(table_.path()));
}

TEST(CommitEvery, CommitsInPartsAndAddsThemUp) {
  const TestTable table;
  WriteOptions options = Keyed();
  options.commit_every.documents = 3;
  std::vector<int64_t> parts;
  options.on_commit = [&](const WriteSummary& commit) { parts.push_back(commit.read); };
  Lines documents = Documents(0, 4, 2);
  std::ranges::copy(Documents(0, 2, 1), std::back_inserter(documents));
  std::ranges::copy(Documents(0, 1, 3), std::back_inserter(documents));
  const WriteSummary all = table.Write(documents, options);
  EXPECT_THAT(parts, ElementsAre(3, 3, 1));
  EXPECT_THAT(std::vector({all.read, all.inserted, all.stale, all.updated}),
              ElementsAre(7, 4, 2, 1));
  EXPECT_TRUE(all.created_table);
  EXPECT_EQ(all.instant, table.Open()->timeline.CommittedWrites().at(2)->time);

  documents = Documents(10, 14, 1);
  documents.emplace_back("{");
  EXPECT_ERROR(table.TryWrite(documents, options), "the first 3 documents are committed");
}

}  // namespace
}  // namespace varlake::test
