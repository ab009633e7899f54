#include <filesystem>

#include "table_fixture.h"
#include "varlake/changes.h"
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
