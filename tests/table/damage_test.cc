#include <filesystem>

#include "upkeep_fixture.h"
#include "varlake/changes.h"
#include "varlake/table/table_spec.h"
#include "varlake/upkeep.h"

// What people do to a table's folder must never cost rows unnoticed.

namespace varlake::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

TEST(TableFolder, LeavesATableInsideItAlone) {
  const TestTable outer;
  outer.Write({R"({"id":1,"p":"x"})"}, {.key = "id", .partition_by = "p"});
  const std::string inner = outer.path() + "/errors";
  ASSERT_OK(Write(inner, {outer.Input({R"({"id":100})"})}, {.key = "id"}));
  outer.Write({R"({"id":2,"p":"x"})"});
  outer.Write({R"({"id":3,"p":"x"})"});
  ASSERT_OK(Clean(outer.path(), {.retention = {.time = std::chrono::seconds(0)}}));

  EXPECT_THAT(outer.Rows({.select = "id"}),
              ElementsAre(R"({"id":1})", R"({"id":2})", R"({"id":3})"));
  EXPECT_THAT(Unwrap(JsonLinesOf(*Unwrap(Scan({inner}, {.select = "id"})))),
              ElementsAre(R"({"id":100})"));
}

TEST(TableFolder, IsNotWrittenToWithoutItsOptions) {
  const TestTable table;
  table.Write({R"({"id":1,"z":1})"}, {.key = "id"});
  fs::remove_all(table.path() + "/.hoodie/.aux/varlake");
  EXPECT_ERROR(table.TryWrite({R"({"id":1,"z":5})"}), "options.properties is missing");
  EXPECT_ERROR(Clean(table.path()), "options.properties is missing");
  EXPECT_THAT(table.Rows({.select = "data:z"}), ElementsAre(R"({"z":1})"));
}

TEST(TableFolder, IsRefusedIfCopiedWithoutItsHiddenFiles) {
  for (const std::string partition : {"", "p"}) {
    const TestTable table;
    table.Write({R"({"id":1,"p":"x"})"}, {.key = "id", .partition_by = partition});
    ASSERT_TRUE(fs::remove(table.path() + (partition.empty() ? "" : "/p=x") +
                           "/.hoodie_partition_metadata"));
    EXPECT_ERROR(table.TryScan(), "copy its hidden files too");
    EXPECT_ERROR(table.TryWrite({R"({"id":1,"p":"x"})"}), "copy its hidden files too");
  }
}

TEST(TableFolder, FailsToReadWithoutAFileThatACommitNames) {
  for (const int64_t active_commits : {1, 20}) {
    const TestTable original;
    WriteOptions options = Keyed({.active_commits = active_commits});
    options.partition_by = "p";
    original.Write(Documents(0, 4, 1), options);
    for (int version = 2; version < 4; ++version) original.Write(Documents(0, 1, version));
    const std::string last = original.Write(Documents(1, 2, 4)).instant;
    ASSERT_EQ(original.DataFiles().size(), 5);

    for (const std::string& lost : original.DataFiles()) {
      SCOPED_TRACE(lost);
      const TestTable table;
      table.CopyFrom(original.path());
      fs::remove(table.path() + "/" + lost);
      EXPECT_ERROR(table.TryScan(), lost);
      fs::remove(AuxPath(table.location(), "slices"));
      EXPECT_ERROR(table.TryScan(), lost);
      EXPECT_ERROR(table.TryScan({.as_of = last}), lost);
      EXPECT_ERROR(Compact(table.path()), lost);
      // A write must not make the table forget the file.
      ARROW_UNUSED(table.TryWrite({R"({"id":9,"v":1,"p":"new"})"}));
      EXPECT_ERROR(table.TryScan(), lost);
    }
  }
}

TEST(TableFolder, FailsToGiveChangesWithoutTheLogBeforeThem) {
  const TestTable table;
  table.Write(Documents(0, 1, 1), Keyed());
  const std::string second = table.Write(Documents(0, 1, 2)).instant;
  const std::string log = table.DataFiles().at(0);
  table.Write(Documents(0, 1, 3));
  fs::remove(table.path() + "/" + log);
  EXPECT_ERROR(JsonLinesOf(*Unwrap(Changes(table.path(), {.since = second}))), log);
}

TEST(TableFolder, KeepsTheChangesOfAWriteThatMadeACompactionDue) {
  const TestTable table;
  const WriteSummary first = table.Write(
      {R"({"id":1})"}, {.key = "id", .upkeep = {.compact_logs = 1, .retention = {.commits = 1}}});
  table.Write({R"({"id":1,"v":1})"});
  EXPECT_THAT(Unwrap(JsonLinesOf(*Unwrap(Changes(table.path(), {.since = first.instant})))),
              ElementsAre(::testing::StartsWith(R"({"op":"u")")));
}

}  // namespace
}  // namespace varlake::test
