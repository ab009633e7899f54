#include "varlake/table/ordering.h"

#include "upkeep_fixture.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string Event(int id, const std::string& ordering) {
  return fmt::format(R"({{"id":{},"v":{},"n":0}})", id, ordering);
}

/// Each ascends. The first value fits its column, so that the table learns of finer ones later.
std::vector<Lines> AscendingValues() {
  return {
      {R"("2024-01-01T01:00:00+01:00")", R"("2024-01-01T00:00:00.00000001Z")",
       R"("2023-12-31T19:00:00.000000100-05:00")", R"("2024-01-01 00:00:00.000000101 UTC")",
       R"("2024-01-01T01:00:00.000001+01:00[Europe/Paris]")", R"("2024-01-01 00:30:00 -0100")",
       R"("2024-01-02")", R"("2024-01-02T00:01")"},
      {R"("1969-12-31T23:59:59.999999Z")", R"("1969-12-31T23:59:59.9999991Z")",
       R"("1969-12-31T23:59:60Z")", R"("1969-12-31T23:59:60.5Z")", R"("1970-01-01T00:00:00Z")"},
      {R"("20240101T120000+0200")", R"("20240101T1001Z")", R"("2024-01-01T100100.5")",
       R"("20240101T060100,5000001-04")", R"("2024-01-01T10:02:00Z")", R"("20240101T11Z")",
       R"("20240101T12:00:01+01:00")"},
      {"1700000000", "1700000000.000000001", "1700000000.1234566", "1700000000.1234567",
       "1700000000.12345671", "1700000000.1234568", "1.8e9"},
      {"-0.2", "-0.10000000000000000001", "-0.1", "-0.09999999999999999999", "0"},
      {R"("-10")", R"("-9")", R"("9")", "10", R"("10.5")", R"("10.50000000000000000001")"},
      {R"("9")", R"("9007199254740992")", R"("9007199254740993")"},
      {R"("0009")", R"("000A")", R"("b")"},
  };
}

TEST(Ordering, HoldsBetweenEachPairOfValues) {
  for (const Lines& values : AscendingValues()) {
    SCOPED_TRACE(values[0]);
    // Key i * size + j gets value i and then value j: in one write, in two, and as a delete first.
    const auto size = static_cast<int>(values.size());
    Lines first;
    Lines second;
    for (int id = 0; id < size * size; ++id) {
      first.push_back(Event(id, values[id / size]));
      second.push_back(Event(id, values[id % size]));
    }
    Lines both = first;
    both.insert(both.end(), second.begin(), second.end());
    const int older = size * (size - 1) / 2;
    EXPECT_EQ(TestTable().Write(both, Keyed()).stale, older);

    for (const WriteOperation operation : {WriteOperation::kUpsert, WriteOperation::kDelete}) {
      const TestTable table;
      table.Write(Lines(first.begin(), first.begin() + size), Keyed());
      table.Write(Lines(first.begin(), first.begin() + size), {.operation = operation});
      table.Write(Lines(first.begin() + size, first.end()), {.operation = operation});
      const WriteSummary summary = table.Write(second);
      EXPECT_EQ(summary.stale, older);
      EXPECT_THAT(summary.warnings, IsEmpty());

      const Lines rows = table.Rows();
      std::filesystem::remove_all(table.location().MetaPath(".aux/varlake/superseded"));
      EXPECT_EQ(table.Rows(), rows) << "merged by key, as other engines do";
      ASSERT_OK(Compact(table.path()));
      EXPECT_EQ(table.Write(first).stale, older);
    }
  }
}

TEST(Ordering, GainsAColumnOnlyForDigitsThatNeedOne) {
  const std::pair<std::string, bool> cases[] = {{R"("2024-01-01T00:00:00.000000900Z")", true},
                                                {R"("2024-01-01T00:00:00.000009000+01:00")", false},
                                                {"1700000000.123456789", true},
                                                {"1700000000.123456000000", false},
                                                {"0.30000000000000004", false}};
  for (const auto& [value, gains] : cases) {
    const TestTable table;
    WriteOptions options = Keyed();
    options.documents.schema = "n int";
    table.Write({Event(1, value)}, options);
    EXPECT_EQ(table.Write({Event(1, value)}, options).updated, 1);
    EXPECT_EQ(table.Open()->schema->GetFieldByName(kRemainderColumn) != nullptr, gains) << value;
  }
}

TEST(Ordering, WarnsWhereItMayNotHold) {
  const auto warnings = [](const std::string& value, const std::string& order_by = "v",
                           const std::string& schema = "") {
    const WriteOptions options = {
        .key = "id", .order_by = order_by, .documents = {.schema = schema}};
    return TestTable().Write({Event(1, value)}, options).warnings;
  };
  const auto too_fine = ElementsAre(HasSubstr("more digits than the table keeps"));
  EXPECT_THAT(warnings(R"("2024-01-01T00:00:00.000000900Z")", "v,n"), too_fine);
  EXPECT_THAT(warnings("1.0000000000000000000000000000000001"), too_fine);
  const auto by_bytes = ElementsAre(HasSubstr("compared byte by byte"));
  EXPECT_THAT(warnings(R"("Wed Oct 10 20:19:24 +0000 2018")"), by_bytes);
  EXPECT_THAT(warnings(R"("12/31/2023")"), by_bytes);
  for (const char* value : {R"("2024-01-01T00:00:00+01:00")", R"("9")"}) {
    EXPECT_THAT(warnings(value, "v", "id int, v string, n int"), by_bytes);
  }
  EXPECT_THAT(warnings(R"("01HQ3K")"), IsEmpty());
  const Lines mostly_numbers = {Event(1, R"("n/a")"), Event(2, R"("9")"), Event(2, R"("10")")};
  EXPECT_THAT(TestTable().Write(mostly_numbers, Keyed()).warnings, by_bytes);
  EXPECT_THAT(warnings(R"("0000000003/0000000154")"), IsEmpty());
}

TEST(Ordering, RefusesAValueOfAnotherKindThanTheTables) {
  const TestTable table;
  table.Write({Event(1, R"("9")")}, Keyed());
  EXPECT_ERROR(table.TryWrite({Event(1, R"("2024-01-01T00:00:00Z")")}), "line 1");
  EXPECT_ERROR(table.TryWrite({Event(1, R"("ten")")}), "other rows made it a bigint");
  EXPECT_ERROR(table.TryWrite({Event(1, "NaN")}), "is NaN");
}

}  // namespace
}  // namespace varlake::test
