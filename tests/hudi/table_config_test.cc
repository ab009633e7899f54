#include "varlake/hudi/table_config.h"

#include <arrow/api.h>

#include "fixtures.h"
#include "varlake/variant/arrow_type.h"

namespace varlake::hudi {
namespace {

TEST(Properties, ReadsEveryFormOfJava) {
  const auto text =
      "# comment \\\n  ! another\r\na=1\rb : 2 \nc 3\nd\n\ne\\ \\=f = \\ x\\:\\t\\\\\n"
      "g=one, \\\r\n    two\nh=\\u00e9\xE9\\uD83D\\uDE00\\q\na==again\nlast=end\\";
  const Properties expected = {{"a", "=again"}, {"b", "2 "},         {"c", "3"},
                               {"d", ""},       {"e =f", " x:\t\\"}, {"g", "one, two"},
                               {"h", "éé😀q"},  {"last", "end"}};
  EXPECT_EQ(Unwrap(ParseProperties(text)), expected);
  EXPECT_EQ(Unwrap(ParseProperties(Unwrap(FormatProperties(expected)))), expected);
  EXPECT_ERROR(ParseProperties("a=\\u12"), "malformed \\u escape");
  EXPECT_ERROR(ParseProperties("a=\\u12xy"), "malformed \\u escape");
}

TEST(Properties, WritesAsJava) {
  EXPECT_EQ(Unwrap(FormatProperties({{"a b", " x y:=#!\n\x01é😀"}})),
            "a\\ b=\\ x y\\:\\=\\#\\!\\n\\u0001\\u00E9\\uD83D\\uDE00\n");
  EXPECT_FALSE(FormatProperties({{"a", "\xFF"}}).ok());
}

using Config = TableTest;

TEST_F(Config, IsAbsentWithoutProperties) { EXPECT_FALSE(Unwrap(LoadTableConfig(table_))); }

TEST_F(Config, RefusesByNameWhatItWouldMisread) {
  for (const std::string line : {
           "hoodie.record.merge.mode=CUSTOM",
           "hoodie.compaction.payload.class=com.example.Payload",
           "hoodie.record.merge.strategy.id=00000000-0000-0000-0000-000000000000",
           "hoodie.compaction.record.merger.strategy=1234",
           "hoodie.table.base.file.format=ORC",
           "hoodie.table.multiple.base.file.formats.enable=true",
           "hoodie.table.format=iceberg",
           "hoodie.bootstrap.base.path=/old",
           "hoodie.datasource.write.drop.partition.columns=true",
           "hoodie.table.partial.update.mode=IGNORE_DEFAULTS",
           "hoodie.record.merge.property.hoodie.payload.delete.field=op",
           "hoodie.timeline.layout.version=1",
           "hoodie.timeline.path=../../elsewhere",
           "hoodie.table.type=OTHER",
       }) {
    Configure(9, line);
    EXPECT_ERROR(LoadTableConfig(table_), "is not supported (" + line + ")");
  }
  for (const int version : {5, 7, 10}) {
    Configure(version);
    EXPECT_ERROR(LoadTableConfig(table_), "table version " + std::to_string(version));
  }
}

TEST_F(Config, InfersTheMergeMode) {
  const std::string ordered = "hoodie.table.precombine.field=ts\n";
  const std::string payload = "hoodie.compaction.payload.class=org.apache.hudi.common.model.";
  const std::string old_id =
      "hoodie.compaction.record.merger.strategy=eeb8d96f-b1e4-49fd-bbf8-28ac514178e5\n";
  const struct {
    int version;
    std::string lines;
    MergeMode mode;
  } cases[] = {
      {6, ordered, MergeMode::kEventTime},
      {6, "", MergeMode::kCommitTime},
      {6, ordered + old_id + payload + "OverwriteWithLatestAvroPayload", MergeMode::kCommitTime},
      {6, ordered + old_id + payload + "DefaultHoodieRecordPayload", MergeMode::kEventTime},
      {8, ordered + "hoodie.record.merge.strategy.id=ce9acb64-bde0-424c-9b91-f6ebba25356d",
       MergeMode::kCommitTime},
      {9, ordered + "hoodie.record.merge.mode=COMMIT_TIME_ORDERING", MergeMode::kCommitTime},
      {9, "hoodie.record.merge.mode=EVENT_TIME_ORDERING", MergeMode::kCommitTime},
  };
  for (const auto& c : cases) {
    Configure(c.version, c.lines);
    EXPECT_EQ(Load().config().merge_mode, c.mode) << c.lines;
  }
}

TEST_F(Config, FallsBackOnTheBackup) {
  Configure(8, "hoodie.table.cdc.enabled=true");
  const std::string path = table_.MetaPath("hoodie.properties");
  std::filesystem::rename(path, path + ".backup");
  EXPECT_EQ(Load().config().cdc, CdcMode::kDataBeforeAfter);
  Put(".hoodie/hoodie.properties", "hoodie.table.version=9\nhoodie.table.checksum=1");
  EXPECT_EQ(Load().config().version, 8);
  std::filesystem::remove(path + ".backup");
  EXPECT_ERROR(LoadTableConfig(table_), "hoodie.properties: hoodie.table.checksum");
}

TEST_F(Config, RefusesASchemaHistoryThatNamesCannotFollow) {
  Configure(9);
  const auto load_after = [&](const std::string& newer_field) {
    const std::string start = R"({"fields":[{"id":0,"name":"s","type":{"element":{"fields":[)";
    Put(".hoodie/.schema/1_2.schemacommit", R"({"schemas":[)" + start + newer_field + "]}}}]}," +
                                                start + R"({"id":2,"name":"a"}]}}}]}]})");
    return LoadTableConfig(table_);
  };
  EXPECT_OK(load_after(R"({"id":2,"name":"a"},{"id":3,"name":"b"})"));
  EXPECT_ERROR(load_after(R"({"id":2,"name":"b"})"), "'s.element.b' and 's.element.a'");
  EXPECT_ERROR(load_after(R"({"id":3,"name":"a"})"), "two columns the name 's.element.a'");
}

NewTable Events() {
  return {.name = "événements",
          .schema = arrow::schema({arrow::field("a", arrow::int64()),
                                   arrow::field("b", arrow::utf8()), VariantField("data")})};
}

TEST_F(Config, CreatesATableOnce) {
  NewTable spec = Events();
  spec.key_fields = {"a"};
  spec.ordering_fields = {"a", "b"};
  spec.cdc = CdcMode::kOpKeyOnly;
  ASSERT_OK(CreateTable(table_, spec));
  const Timeline timeline = Load();
  EXPECT_EQ(timeline.config().name, "événements");
  EXPECT_EQ(timeline.config().ordering_fields, spec.ordering_fields);
  EXPECT_EQ(timeline.config().merge_mode, MergeMode::kEventTime);
  EXPECT_EQ(timeline.config().cdc, CdcMode::kOpKeyOnly);
  EXPECT_EQ(timeline.config().time_zone, TimeZone::kUtc);
  EXPECT_TRUE(Unwrap(timeline.ReadSchema())->Equals(*spec.schema, /*check_metadata=*/true));
  EXPECT_TRUE(CreateTable(table_, spec).status().IsAlreadyExists());

  PutInstants({"1_2.deltacommit"});
  std::filesystem::remove(table_.MetaPath("hoodie.properties"));
  EXPECT_ERROR(CreateTable(table_, spec), "another table's 1_2.deltacommit");
}

TEST_F(Config, PicksTheKeyGeneratorByTheFieldCounts) {
  const struct {
    Texts keys, partitions;
    std::string type;
    bool names_fields;
  } cases[] = {
      {{}, {}, "NON_PARTITION", false},        {{"a"}, {}, "NON_PARTITION", false},
      {{"a", "b"}, {}, "NON_PARTITION", true}, {{}, {"b"}, "SIMPLE", false},
      {{"a"}, {"b"}, "SIMPLE", false},         {{"a", "b"}, {"b"}, "COMPLEX", true},
      {{"a"}, {"a", "b"}, "COMPLEX", true},
  };
  for (const auto& c : cases) {
    const test::TempDir folder;
    NewTable spec = Events();
    spec.key_fields = c.keys;
    spec.partition_fields = c.partitions;
    const TableConfig config = Unwrap(CreateTable({LocalStorage(), folder.path()}, spec));
    EXPECT_EQ(config.properties.at("hoodie.table.keygenerator.type"), c.type);
    EXPECT_EQ(config.KeyNamesItsFields(), c.names_fields);
  }
}

TEST_F(Config, CreatesNothingFromABadSpec) {
  NewTable spec = Events();
  spec.key_fields = {"missing"};
  EXPECT_ERROR(CreateTable(table_, spec), "'missing' is not a column");
  spec.schema = arrow::schema({arrow::field("_hoodie_record_key", arrow::utf8())});
  EXPECT_ERROR(CreateTable(table_, spec), "reserved");
  EXPECT_FALSE(std::filesystem::exists(table_.base_path));
}

}  // namespace
}  // namespace varlake::hudi
