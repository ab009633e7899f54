#include "varlake/changes.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "table_fixture.h"
#include "varlake/hudi/datum.h"
#include "varlake/upkeep.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

std::string Change(const std::string& operation, const WriteSummary& commit,
                   const std::string& before, const std::string& after,
                   const std::string& changed = "") {
  return fmt::format(R"({{"op":"{}","instant":"{}","before":{},"after":{},"changed":[{}]}})",
                     operation, commit.instant, before, after, changed);
}

Result<Lines> TryChanges(const TestTable& table, const ChangesOptions& options = {}) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, Changes(table.path(), options));
  ARROW_ASSIGN_OR_RAISE(Lines lines, JsonLinesOf(*reader));
  ARROW_RETURN_NOT_OK(reader->SaveCursor());
  return lines;
}

Lines ChangesOf(const TestTable& table, const ChangesOptions& options = {}) {
  return Unwrap(TryChanges(table, options));
}

/// As it goes in and as it comes out.
std::string Row(int id, const std::string& part, int k) {
  return fmt::format(R"({{"id":{},"part":"{}","s":{{"inner":{{"k":{},"same":"x"}}}}}})", id, part,
                     k);
}

WriteOptions Keyed() {
  return {.key = "id",
          .partition_by = "part",
          .documents = {.schema = "id bigint, part string, s struct<inner: variant>",
                        .shredding = {"k bigint"}}};
}

class EveryTable : public ::testing::TestWithParam<std::tuple<TableType, ChangeLogging>> {
 protected:
  void SetUp() override {
    WriteOptions options = Keyed();
    std::tie(options.type, options.cdc) = GetParam();
    first_ = table_.Write({Row(1, "a", 1), Row(2, "a", 2), Row(3, "b", 3)}, options);
  }

  Lines Since(const WriteSummary& commit) { return ChangesOf(table_, {.since = commit.instant}); }

  TestTable table_;
  WriteSummary first_;
};

INSTANTIATE_TEST_SUITE_P(
    Changes, EveryTable,
    ::testing::Combine(::testing::Values(TableType::kCopyOnWrite, TableType::kMergeOnRead),
                       ::testing::Values(ChangeLogging::kOff, ChangeLogging::kOpKeyOnly,
                                         ChangeLogging::kDataBefore,
                                         ChangeLogging::kDataBeforeAfter)));

TEST_P(EveryTable, GivesWholeImagesAndNothingForRewrites) {
  EXPECT_THAT(ChangesOf(table_), UnorderedElementsAre(Change("i", first_, "null", Row(1, "a", 1)),
                                                      Change("i", first_, "null", Row(2, "a", 2)),
                                                      Change("i", first_, "null", Row(3, "b", 3))));
  const auto upsert = table_.Write({Row(1, "a", 10), Row(3, "b", 3), Row(4, "a", 4)});
  ASSERT_OK(Compact(table_.path()));
  const auto removal = Unwrap(Delete(table_.path(), "id = 1"));
  ASSERT_OK(Cluster(table_.path(), "s.inner:k::bigint"));
  EXPECT_THAT(
      ChangesOf(table_, {.since = first_.instant, .until = upsert.instant}),
      UnorderedElementsAre(Change("u", upsert, Row(1, "a", 1), Row(1, "a", 10), R"("s.inner:k")"),
                           Change("u", upsert, Row(3, "b", 3), Row(3, "b", 3)),
                           Change("i", upsert, "null", Row(4, "a", 4))));
  EXPECT_THAT(Since(upsert), ElementsAre(Change("d", removal, Row(1, "a", 10), "null")));
}

TEST_P(EveryTable, ReadsMovesAsUpdatesAndOverwritesAsDeletesThenInserts) {
  const auto moves = table_.Write({Row(1, "b", 1), Row(3, "a", 3), Row(2, "c", 2), Row(5, "c", 5)});
  EXPECT_THAT(Since(first_),
              UnorderedElementsAre(Change("u", moves, Row(1, "a", 1), Row(1, "b", 1), R"("part")"),
                                   Change("u", moves, Row(3, "b", 3), Row(3, "a", 3), R"("part")"),
                                   Change("u", moves, Row(2, "a", 2), Row(2, "c", 2), R"("part")"),
                                   Change("i", moves, "null", Row(5, "c", 5))));
  const auto last = Unwrap(Delete(table_.path(), "id <> 1"));
  const auto overwrite = table_.Write({Row(1, "a", 7)}, {.operation = WriteOperation::kOverwrite});
  EXPECT_THAT(Since(last), ElementsAre(Change("d", overwrite, Row(1, "b", 1), "null"),
                                       Change("i", overwrite, "null", Row(1, "a", 7))));
}

TEST(Changes, PairsImagesAcrossManyWindows) {
  const TestTable table;
  constexpr int kRows = 300;
  const auto document = [](int id, int version) {
    return fmt::format(R"({{"id":{},"pad":"{}{}","v":{}}})", id, id, std::string(40'000, 'p'),
                       version);
  };
  Lines rows;
  for (int id = 0; id < kRows; ++id) rows.push_back(document(id, id));
  const auto first = table.Write(rows, {.key = "id"});
  for (int i = 0; i < kRows; ++i) rows[i] = document(i * 7 % kRows, -1);
  table.Write(rows);
  const auto reader = Unwrap(
      Changes(table.path(), {.since = first.instant, .resources = {.memory_limit = 1 << 20}}));
  int batches = 0;
  std::set<int64_t> ids;
  for (const auto& batch : *reader) {
    ++batches;
    const auto one = Unwrap(arrow::RecordBatchReader::Make({Unwrap(batch)}));
    for (const std::string& line : Unwrap(JsonLinesOf(*one))) {
      const hudi::Datum change = Unwrap(hudi::ParseJson(line));
      EXPECT_EQ(change["before"]["data"]["v"].integer(), change["after"]["id"].integer());
      EXPECT_EQ(change["changed"].items().at(0).text(), "data:v");
      ids.insert(change["after"]["id"].integer());
    }
  }
  EXPECT_EQ(ids.size(), kRows);
  EXPECT_GT(batches, 1);
}

TEST(Changes, NamesTheDeepestPathsThatDiffer) {
  const struct {
    std::string before, after, paths;
  } cases[] = {
      {R"("v":{"a":1,"b":{"c":2}})", R"("v":{"b":{"c":3},"a":1,"0":1})", R"(v:["0"] v:b.c )"},
      {R"("v":{"a":[1,{"b":2}],"c":[1]})", R"("v":{"a":[1,{"b":3}],"c":[1,1]})", "v:a[1].b v:c "},
      {R"("v":{"odd.name":null})", R"("v":{})", R"(v:["odd.name"] )"},
      {R"("v":{"a":1,"b":1})", R"("v":{"a":1.0,"b":"1"})", "v:b "},
      {R"("v":[1,2])", R"("v":[1,3])", "v:[1] "},
      {R"("v":{})", R"("v":[])", "v "},
      {R"("s":{"n":1,"inner":{"k":1}})", R"("s":{"n":2,"inner":{"k":2}})", "s.n s.inner:k "},
      {R"("s":{"n":1})", R"("s":null)", "s "},
      {R"("a":[1,{"k":1}])", R"("a":[1,{"k":2}])", "a[1]:k "},
      {R"("m":{"x":1,"y":{"k":1}})", R"("m":{"y":{"k":2},"x":1,"z":1})", R"(m["y"]:k m["z"] )"},
  };
  const TestTable table;
  Lines before;
  Lines after;
  for (const auto& c : cases) {
    before.push_back(fmt::format(R"({{"id":{},{}}})", before.size(), c.before));
    after.push_back(fmt::format(R"({{"id":{},{}}})", after.size(), c.after));
  }
  const auto first = table.Write(
      before, {.key = "id",
               .documents = {.schema = "id int, v variant, s struct<n: int, inner: variant>, "
                                       "a array<variant>, m map<string, variant>",
                             .shredding = {"a bigint, k bigint"}}});
  table.Write(after, {.documents = {.shredding = {"off"}}});
  const Lines changes = ChangesOf(table, {.since = first.instant});
  ASSERT_EQ(changes.size(), std::size(cases));
  for (const std::string& line : changes) {
    const hudi::Datum change = Unwrap(hudi::ParseJson(line));
    std::string paths;
    for (const hudi::Datum& path : change["changed"].items()) {
      paths += path.text() + " ";
      EXPECT_OK(table.TryScan({.select = path.text()}));
    }
    EXPECT_EQ(paths, cases[change["after"]["id"].integer()].paths);
  }
}

class Cursor : public ::testing::Test {
 protected:
  TestTable table_;
  TempDir folder_;
  ChangesOptions options_{.cursor = folder_ / "job.pos"};
  WriteSummary first_ = table_.Write({Row(1, "a", 1)}, Keyed());
};

TEST_F(Cursor, ResumesAfterWhatWasSavedAndOnlyThat) {
  EXPECT_EQ(ChangesOf(table_, options_).size(), 1);
  EXPECT_THAT(ChangesOf(table_, options_), IsEmpty());
  const auto second = table_.Write({Row(2, "a", 2)});
  const auto third = table_.Write({Row(3, "a", 3)});

  const auto abandoned = Unwrap(Changes(table_.path(), options_));
  ASSERT_OK(abandoned->Next());
  ASSERT_OK(abandoned->Close());
  std::ignore = abandoned->Next();
  EXPECT_ERROR(abandoned->SaveCursor(), "not read to their end");

  EXPECT_THAT(ChangesOf(table_, {.until = second.instant, .cursor = options_.cursor}),
              ElementsAre(Change("i", second, "null", Row(2, "a", 2))));
  EXPECT_THAT(ChangesOf(table_, {.until = first_.instant, .cursor = options_.cursor}), IsEmpty());
  EXPECT_THAT(ChangesOf(table_, options_), ElementsAre(Change("i", third, "null", Row(3, "a", 3))));
}

TEST_F(Cursor, IsBoundToItsTable) {
  ChangesOf(table_, options_);
  const TestTable copy;
  copy.CopyFrom(table_.path());
  EXPECT_THAT(ChangesOf(copy, options_), IsEmpty());
  std::filesystem::remove_all(table_.path());
  table_.Write({Row(1, "a", 1)}, Keyed());
  EXPECT_ERROR(TryChanges(table_, options_), "belongs to another table");
}

TEST_F(Cursor, LeavesOtherFilesAlone) {
  WriteWholeFile(options_.cursor, "notes");
  EXPECT_ERROR(TryChanges(table_, options_), "not a cursor file");
  EXPECT_EQ(ReadWholeFile(options_.cursor), "notes");
  EXPECT_ERROR(Changes(table_.path(), {.cursor = folder_ / "no/job.pos"}), "does not exist");
}

TEST_F(Cursor, DoesNotSkipWhatCleaningRemoved) {
  ChangesOf(table_, options_);
  const auto second = table_.Write({Row(1, "a", 2)});
  ASSERT_OK(Compact(table_.path()));
  const auto third = table_.Write({Row(1, "a", 3)});
  ASSERT_OK(Clean(table_.path(), {.retention = {.commits = 1}}));
  EXPECT_ERROR(TryChanges(table_, options_), "cleaning has removed the changes");
  EXPECT_ERROR(TryChanges(table_, {.since = first_.instant}), "cleaning has removed the changes");
  EXPECT_ERROR(table_.TryScan({.as_of = first_.instant}), "cleaning has removed the snapshot");
  const auto update = Change("u", third, Row(1, "a", 2), Row(1, "a", 3), R"("s.inner:k")");
  EXPECT_THAT(ChangesOf(table_, {.since = second.instant}), ElementsAre(update));
  EXPECT_THAT(ChangesOf(table_), ElementsAre(update));
  EXPECT_THAT(ChangesOf(table_, {.latest_state = true}), ElementsAre(Row(1, "a", 3)));
}

}  // namespace
}  // namespace varlake::test
