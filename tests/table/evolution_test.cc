#include <arrow/json/from_string.h>
#include <arrow/type.h>

#include "table_fixture.h"
#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/write/write_commit.h"

namespace varlake::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

WriteOptions Declaring(std::string schema) { return {.documents = {.schema = std::move(schema)}}; }

TEST(Evolution, AddsAndWidensAtAnyDepthAndIsRemembered) {
  for (const TableType type : {TableType::kCopyOnWrite, TableType::kMergeOnRead}) {
    const TestTable table;
    table.Write({R"({"id":1,"n":1,"s":{"v":{"k":1}},"a":[{"x":1}],"m":{"k":1.5}})", R"({"id":2})"},
                {.key = "id",
                 .type = type,
                 .documents = {.schema = "id int, n tinyint, s struct<v: variant>, "
                                         "a array<struct<x: int>>, m map<string, decimal(2,1)>"}});
    table.Write({R"({"id":2,"e":true})"},
                Declaring("e variant, id bigint, n string, s struct<w: int, v: variant>, "
                          "a array<struct<x: double, y: int>>, m map<string, decimal(9,1)>"));
    table.Write({R"({"id":5000000000,"n":"x","e":[1]})"});
    EXPECT_THAT(
        table.Rows(),
        ElementsAre(R"({"id":1,"n":"1","s":{"v":{"k":1},"w":null},"a":[{"x":1.0,"y":null}],)"
                    R"("m":{"k":1.5},"e":null})",
                    R"({"id":2,"n":null,"s":null,"a":null,"m":null,"e":true})",
                    R"({"id":5000000000,"n":"x","s":null,"a":null,"m":null,"e":[1]})"));
  }
}

TEST(Evolution, NeedsNoRows) {
  const TestTable table;
  table.Write({R"({"a":1})"}, Declaring("a smallint"));
  EXPECT_EQ(table.Write({}, Declaring("a smallint")).instant, "");
  EXPECT_NE(table.Write({}, Declaring("a int, b int")).instant, "");
  EXPECT_THAT(table.Rows(), ElementsAre(R"({"a":1,"b":null})"));
}

TEST(Evolution, RefusesAnythingElseByName) {
  const TestTable table;
  table.Write({R"({"id":1,"t":1,"o":{"p":1}})"},
              {.key = "id",
               .order_by = "t",
               .partition_by = "o.p",
               .documents = {.schema = "id int, t int, s struct<n: bigint>"}});
  const std::pair<const char*, const char*> cases[] = {
      {"id int, t int", "lacks the table's column 's'"},
      {"id int, t int, s struct<m: bigint>", "lacks the table's column 's.n'"},
      {"id int, t int, s struct<n: int>", "'s.n' is bigint and cannot become int"},
      {"id int, t int, s variant", "cannot become variant"},
      {"id int, t int, s struct<n: bigint>, O_P int", "cannot be declared anew"},
      {"id int, t int, s struct<n: bigint>, _hoodie_x int", "reserved"},
      {"id double, t int, s struct<n: bigint>", "holds the key"},
      {"id int, t string, s struct<n: bigint>", "holds the ordering value"},
  };
  for (const auto& [schema, error] : cases) {
    const auto outcome = table.TryWrite({}, Declaring(schema));
    EXPECT_ERROR(outcome, error);
    EXPECT_TRUE(IsUsageError(outcome.status())) << schema;
  }
  EXPECT_OK(table.TryWrite({}, Declaring("o_p bigint, id int, t int, s struct<n: bigint>")));
}

TEST(Evolution, KeepsAColumnThatAnotherEngineAdded) {
  const TestTable table;
  table.Write({R"({"id":1})"}, {.key = "id"});
  const auto before = table.Open();
  const auto wider = Unwrap(hudi::WithoutMetaColumns(*before->schema)
                                ->AddField(1, arrow::field("extra", arrow::int32())));
  ASSERT_OK(Unwrap(hudi::Transaction::Begin(before->timeline, {}))
                ->Commit({.schema = Unwrap(hudi::ArrowToAvroSchema(*wider, "table"))}));
  table.Write({R"({"id":2})"});
  EXPECT_THAT(table.Rows(), ElementsAre(R"({"id":1,"extra":null,"data":{"id":1}})",
                                        R"({"id":2,"extra":null,"data":{"id":2}})"));
}

/// Goes around routing, to put the key 1 into one file three times, as Java's INSERT can.
void InsertDoubles(const TestTable& table) {
  table.Write({}, {.key = "id", .documents = {.schema = "id int, v int"}});
  const auto text = [](const char* json) {
    return Unwrap(arrow::json::ArrayFromJSONString(arrow::utf8(), json));
  };
  const auto numbers = [](const char* json) {
    return Unwrap(arrow::json::ArrayFromJSONString(arrow::int32(), json));
  };
  const auto schema = hudi::WithoutMetaColumns(*table.Open()->schema);
  auto rows = arrow::RecordBatch::Make(schema, 4, {numbers("[1,1,1,2]"), numbers("[1,2,3,4]")});
  rows = Unwrap(rows->AddColumn(0, "_hoodie_record_key", text(R"(["1","1","1","2"])")));
  WriteSummary summary;
  ASSERT_OK(CommitChange(Unwrap(WriteTarget::Open(table.location(), {})),
                         {.schema = schema,
                          .chunks = {{.rows = 4, .load = [&] { return rows; }}},
                          .routing = {.destination_of_row = {0, 0, 0, 0}, .partitions = {""}}},
                         summary));
}

TEST(DoubledKey, LosesOnlyTheRowsThatMatchAndIsMendedByAnUpsert) {
  const TestTable table;
  InsertDoubles(table);
  EXPECT_EQ(Unwrap(Delete(table.path(), "v = 1")).deleted, 1);
  table.Write({R"({"id":2,"v":5})"});
  EXPECT_THAT(table.Rows({.select = "v"}), ElementsAre(R"({"v":2})", R"({"v":3})", R"({"v":5})"));
  EXPECT_ERROR(Delete(table.path(), "v = 2"), "compact the table first");
  table.Write({R"({"id":1,"v":6})"});
  EXPECT_THAT(table.Rows({.select = "v"}), ElementsAre(R"({"v":5})", R"({"v":6})"));
}

/// A table without Varlake's remembered options, as another engine leaves it.
class ForeignTable : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto required = [](const char* name, std::shared_ptr<arrow::DataType> type) {
      return arrow::field(name, std::move(type), false);
    };
    ASSERT_OK(hudi::CreateTable(
        table_.location(),
        {.name = "theirs",
         .schema =
             arrow::schema({required("k", arrow::struct_({required("id", arrow::int32())})),
                            arrow::field("t", arrow::int64()), arrow::field("p", arrow::utf8()),
                            required("l", arrow::list(required("element", arrow::int32()))),
                            arrow::field("_hoodie_is_deleted", arrow::boolean())}),
         .key_fields = {"k.id"},
         .ordering_fields = {"t"},
         .partition_fields = {"p"}}));
    const std::string path = table_.location().MetaPath("hoodie.properties");
    std::string properties = ReadWholeFile(path);
    properties.erase(properties.find("varlake.created=true"), std::strlen("varlake.created=true"));
    WriteWholeFile(path, properties);
    table_.Write(
        {R"({"k":{"id":1},"t":5,"p":"a","l":[1]})", R"({"k":{"id":1},"t":5,"p":"b","l":[2]})"});
  }

  void AddProperty(const std::string& line) const {
    const std::string path = table_.location().MetaPath("hoodie.properties");
    WriteWholeFile(path, ReadWholeFile(path) + line + "\n");
  }
  Lines Lists() const { return table_.Rows({.select = "l"}); }

  TestTable table_;
};

TEST_F(ForeignTable, KeysAreUniqueWithinEachPartition) {
  table_.Write({R"({"k":{"id":1},"t":6,"p":"b","l":[3]})"});
  EXPECT_THAT(Lists(), ElementsAre(R"({"l":[1]})", R"({"l":[3]})"));
  const WriteOptions deleting{.operation = WriteOperation::kDelete};
  EXPECT_ERROR(table_.TryWrite({R"({"k":{"id":1}})"}, deleting), "$.p is missing");
  table_.Write({R"({"k":{"id":1},"p":"a"})"}, deleting);
  EXPECT_THAT(Lists(), ElementsAre(R"({"l":[3]})"));
}

TEST_F(ForeignTable, RequiredValuesAreAskedForByLine) {
  EXPECT_ERROR(table_.TryWrite({R"({"k":{"id":1},"t":6,"l":[]})", R"({"k":{"id":1},"t":6})"}),
               "line 2: the table requires a value at $.l,");
  EXPECT_ERROR(table_.TryWrite({R"({"k":{"id":1},"t":6,"l":[null]})"}), "at $.l[],");
}

TEST_F(ForeignTable, AMarkedRowDeletesItsKey) {
  const WriteSummary summary =
      table_.Write({R"({"k":{"id":1},"t":4,"p":"a","_hoodie_is_deleted":true})",
                    R"({"k":{"id":1},"t":7,"p":"b","_hoodie_is_deleted":true})",
                    R"({"k":{"id":1},"t":6,"p":"b","l":[9]})"});
  EXPECT_EQ(std::tie(summary.deleted, summary.stale), std::tuple(1, 2));
  EXPECT_THAT(Lists(), ElementsAre(R"({"l":[1]})"));
}

TEST_F(ForeignTable, AMetadataTableGoesOnlyWithLeave) {
  AddProperty("hoodie.table.metadata.partitions=files");
  const std::string folder = table_.location().MetaPath("metadata");
  std::filesystem::create_directories(folder + "/files");
  EXPECT_ERROR(Delete(table_.path(), "true"), "--remove-metadata-table");
  EXPECT_ERROR(table_.TryWrite({"bad"}, {.remove_metadata_table = true}), "line 1");
  EXPECT_TRUE(table_.Open()->config().has_metadata_table);
  EXPECT_OK(Delete(table_.path(), "true", {.remove_metadata_table = true}));
  EXPECT_FALSE(table_.Open()->config().has_metadata_table);
  EXPECT_FALSE(std::filesystem::exists(folder));
  EXPECT_THAT(Lists(), IsEmpty());
}

TEST_F(ForeignTable, AnotherKeyGeneratorAllowsOnlyDeletingByCondition) {
  AddProperty("hoodie.table.keygenerator.type=TIMESTAMP");
  EXPECT_ERROR(table_.TryWrite({}), "the key generator TIMESTAMP");
  EXPECT_EQ(Unwrap(Delete(table_.path(), "p = 'a'")).deleted, 1);
}

}  // namespace
}  // namespace varlake::test
