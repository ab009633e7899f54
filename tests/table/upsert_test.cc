#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <thread>

#include "support/assertions.h"
#include "support/files.h"
#include "support/random_json.h"
#include "varlake/expr/json_rows.h"
#include "varlake/table.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Upsert : public ::testing::Test {
 protected:
  arrow::Result<WriteSummary> Put(const std::string& lines, const WriteOptions& options = {},
                                  const std::string& name = "in.jsonl") {
    WriteWholeFile(folder_ / name, lines);
    return Write(table_, {folder_ / name}, options);
  }

  /// Sorted.
  std::vector<std::string> Rows(const std::string& select = "*") {
    ByteBuffer text;
    const auto reader = Unwrap(Scan({table_}, {.select = select}));
    for (const auto& batch : *reader) EXPECT_OK(WriteJsonLines(text, *Unwrap(batch)));
    std::vector<std::string> rows;
    std::istringstream lines{std::string(text.view())};
    for (std::string line; std::getline(lines, line);) rows.push_back(line);
    std::ranges::sort(rows);
    return rows;
  }

  TempDir folder_;
  std::string table_ = folder_ / "table";
};

TEST_F(Upsert, EqualsApplyingRowsOneByOneHoweverLittleMemoryThereIs) {
  RandomJson random(7);
  std::map<int, std::pair<int, std::string>> model;
  for (const int64_t memory : {int64_t{32} << 10, int64_t{1} << 30, int64_t{128} << 10}) {
    WriteSummary expected;
    std::string lines;
    for (int row = 0; row < 1200; ++row) {
      const int key = random.Below(900);
      const int order = random.Below(6) - 3;
      const std::string document = fmt::format(R"({{"k":{},"o":{},"p":{},"v":{}}})", key, order,
                                               random.Below(7), random.Document(1));
      lines += document + "\n";
      const auto [stored, is_new] = model.try_emplace(key, order, document);
      const bool wins = order >= stored->second.first;
      ++(is_new ? expected.inserted : wins ? expected.updated : expected.stale);
      if (wins) stored->second = {order, document};
    }
    const WriteSummary summary =
        Unwrap(Put(lines, {.key = "k",
                           .order_by = "o",
                           .partition_by = "p",
                           .resources = {.threads = 3, .memory_limit = memory}}));
    EXPECT_EQ(std::tie(summary.inserted, summary.updated, summary.stale),
              std::tie(expected.inserted, expected.updated, expected.stale));
    std::vector<std::string> rows;
    rows.reserve(model.size());
    for (const auto& [key, stored] : model) rows.push_back(R"({"data":)" + stored.second + "}");
    std::ranges::sort(rows);
    ASSERT_EQ(Rows("data"), rows);
  }
}

TEST_F(Upsert, OrdersEachKindOfValueByItsMeaning) {
  const struct {
    std::string greater, lesser;
  } cases[] = {
      {"10", "9"},
      {"1", "-2"},
      {"-1.5", "-2"},
      {"9007199254740993", "9007199254740992"},
      {"18446744073709551617", "18446744073709551616"},
      {R"("b")", R"("ab")"},
      {R"("a\u0000")", R"("a")"},
      {R"("2024-01-01T00:30:00Z")", R"("2024-01-01T01:00:00+01:00")"},
      {R"("2024-01-01T00:00:00.5Z")", R"("2024-01-01T00:00:00Z")"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.greater);
    std::filesystem::remove_all(table_);
    const std::string lesser = R"({"k":1,"o":)" + c.lesser + "}\n";
    EXPECT_EQ(
        Unwrap(Put(R"({"k":1,"o":)" + c.greater + "}\n" + lesser, {.key = "k", .order_by = "o"}))
            .stale,
        1);
    EXPECT_EQ(Unwrap(Put(lesser)).stale, 1);
  }
}

TEST_F(Upsert, RefusesOrderingValuesThatCannotBeCompared) {
  for (const std::string other : {"7", R"("soon")", "true"}) {
    EXPECT_ERROR(Put(R"({"k":1,"o":"2024-01-01T00:00:00Z"})"
                     "\n"
                     R"({"k":1,"o":)" +
                         other + "}",
                     {.key = "k", .order_by = "o"}),
                 "in.jsonl: line 2: the ordering value $.o is ");
    EXPECT_FALSE(std::filesystem::exists(table_));
  }
}

TEST_F(Upsert, NoticesAMistakenPartitioning) {
  EXPECT_ERROR(Put(R"({"t":1})", {.partition_by = "month(t)"}), "the only function is day(PATH)");
  EXPECT_ERROR(Put(R"({"t":1})", {.key = "day(t)"}), "the only function is day(PATH)");
  EXPECT_THAT(Unwrap(Put(R"({"t":1})", {.partition_by = "Day (time)"})).warnings,
              ElementsAre(HasSubstr("no document has the partition value $.time")));
}

TEST_F(Upsert, NeverMergesTwoCompositeKeys) {
  const WriteSummary summary = Unwrap(Put(R"({"a":"x,b:y","b":"z"}
{"a":"x","b":"y,b:z"}
{"a":"","b":"1:2"}
{"a":"__empty__","b":"1:2"})",
                                          {.key = "a,b"}));
  EXPECT_EQ(summary.inserted, 4);
  EXPECT_THAT(summary.warnings, ElementsAre(HasSubstr("escaped")));
  EXPECT_THAT(Rows("_hoodie_record_key as k"),
              ElementsAre(R"({"k":"\\a:__empty__,b:1:2"})", R"({"k":"\\a:x\\,b:y,b:z"})",
                          R"({"k":"a:__empty__,b:1:2"})", R"({"k":"a:x,b:y,b:z"})"));
}

TEST_F(Upsert, TakesTheDayOfTextAndOfEveryEpochUnit) {
  std::string lines;
  for (const char* time :
       {R"("2024-11-21")", R"("2024-11-22T01:00:00+02:00")", "1732206349", "1732206349.5",
        "1732206349000", "1732206349000000", "1732206349000000000"}) {
    lines += fmt::format("{{\"t\":{}}}\n", time);
  }
  ASSERT_OK(Put(lines, {.partition_by = "day(t)"}));
  EXPECT_EQ(Rows("_hoodie_partition_path as p"),
            std::vector<std::string>(7, R"({"p":"t_day=2024-11-21"})"));
}

TEST_F(Upsert, GivesPathColumnsLegalAndDistinctNames) {
  ASSERT_OK(
      Put(R"({"data":1,"a":{"b":2},"A_B":3,"9 é":[4]})", {.key = R"(data,a.b,A_B,$["9 é"][0])"}));
  EXPECT_THAT(Rows()[0],
              ::testing::StartsWith(R"({"data_2":1,"a_b":2,"A_B_2":3,"_9___0":4,"data":)"));
}

TEST_F(Upsert, ComparesANarrowDeclaredOrderingWithWhatIsStored) {
  ASSERT_OK(Put(R"({"k":1,"o":5})",
                {.key = "k", .order_by = "o", .documents = {.schema = "k int, o tinyint"}}));
  EXPECT_EQ(Unwrap(Put(R"({"k":1,"o":4})")).stale, 1);
  EXPECT_EQ(Unwrap(Put(R"({"k":1,"o":6})")).updated, 1);
  EXPECT_THAT(Rows(), ElementsAre(R"({"k":1,"o":6})"));
}

TEST_F(Upsert, LetsTheFirstRowsTypeATableThatWasCreatedEmpty) {
  EXPECT_TRUE(Unwrap(Put("\n", {.key = "k", .order_by = "o"})).created_table);
  EXPECT_THAT(Rows(), ElementsAre());
  ASSERT_OK(Put(R"({"k":1,"o":10})"));
  EXPECT_EQ(Unwrap(Put(R"({"k":1,"o":9})")).stale, 1);
  EXPECT_THAT(Rows("k, o"), ElementsAre(R"({"k":1,"o":10})"));
}

TEST_F(Upsert, WritersThatCreateOneTableAtOnceNeverDoubleAKey) {
  {
    std::vector<std::jthread> writers;
    writers.reserve(4);
    for (int i = 0; i < 4; ++i) {
      writers.emplace_back([this, i] {
        EXPECT_OK(Put(fmt::format(R"({{"k":1,"o":{}}})", i), {.key = "k", .order_by = "o"},
                      std::to_string(i)));
      });
    }
  }
  EXPECT_THAT(Rows("k, o"), ElementsAre(R"({"k":1,"o":3})"));
}

}  // namespace
}  // namespace varlake::test
