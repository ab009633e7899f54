#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <parquet/arrow/reader.h>

#include <map>

#include "fixtures.h"
#include "varlake/hudi/avro_arrow.h"
#include "varlake/hudi/avro_schema.h"
#include "varlake/hudi/meta_columns.h"
#include "varlake/hudi/timeline_schemas.h"

namespace varlake::hudi {
namespace {

using ScalarPtr = std::shared_ptr<arrow::Scalar>;
using Row = std::map<std::string, ScalarPtr>;

std::string Text(const Datum& value) {
  if (value.is_null()) return "null";
  if (value.Is<bool>()) return fmt::to_string(value.boolean());
  if (value.Is<int64_t>()) return fmt::to_string(value.integer());
  if (value.Is<double>()) return fmt::to_string(value.real());
  if (value.Is<std::string>()) return value.text();
  Texts items;
  for (const Datum& item : value.items()) items.push_back(Text(item));
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string Text(const arrow::Scalar& value) {
  if (!value.is_valid || value.type->id() != arrow::Type::LIST) return value.ToString();
  const arrow::Array& list = *static_cast<const arrow::ListScalar&>(value).value;
  Texts items;
  for (int64_t i = 0; i < list.length(); ++i) items.push_back(Text(*Unwrap(list.GetScalar(i))));
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::vector<Row> RowsOf(const arrow::RecordBatch& batch) {
  std::vector<Row> rows(batch.num_rows());
  for (int column = 0; column < batch.num_columns(); ++column) {
    for (int64_t i = 0; i < batch.num_rows(); ++i) {
      rows[i][batch.column_name(column)] = Unwrap(batch.column(column)->GetScalar(i));
    }
  }
  return rows;
}

std::vector<Row> ReadParquet(const std::string& path, int64_t offset, int64_t length) {
  const auto bytes = Unwrap(Unwrap(LocalStorage()->OpenForRead(path))->ReadAt(offset, length));
  const auto reader = Unwrap(parquet::arrow::OpenFile(
      std::make_shared<arrow::io::BufferReader>(bytes), arrow::default_memory_pool()));
  return RowsOf(*Unwrap(Unwrap(reader->ReadTable())->CombineChunksToBatch()));
}

/// The plainest merge of a slice, to hold what this layer finds against Spark's rows.
class SliceModel {
 public:
  SliceModel(const Timeline& timeline, const FileSlice& slice) : config_(timeline.config()) {
    if (slice.base_file) {
      for (const Row& row : ReadParquet(slice.base_file->path, 0, slice.base_file->size)) {
        rows_.emplace(KeyOf(row), row);
      }
    }
    for (const LogBlock& block : Unwrap(ListLogBlocks(timeline, slice))) Apply(block);
  }

  const std::multimap<std::string, Row>& rows() const { return rows_; }

 private:
  std::string KeyOf(const Row& row) const {
    const auto column = config_.populates_meta_fields ? kRecordKeyColumn : config_.key_fields[0];
    return row.at(std::string(column))->ToString();
  }

  bool IsStale(const std::string& key, const ScalarPtr& ordering) const {
    if (config_.merge_mode == MergeMode::kCommitTime || !ordering || !rows_.contains(key)) {
      return false;
    }
    const std::string stored = rows_.find(key)->second.at(config_.ordering_fields[0])->ToString();
    if (ordering->type->id() == arrow::Type::STRING) return ordering->ToString() < stored;
    return std::stod(ordering->ToString()) < std::stod(stored);
  }

  void Apply(const LogBlock& block) {
    if (block.kind == LogBlock::Kind::kDelete) {
      for (const auto& [key, ordering] : Unwrap(ReadDeleteBlock(*LocalStorage(), block))) {
        if (!IsStale(key, ordering)) rows_.erase(key);
      }
      return;
    }
    for (Row row : block.kind == LogBlock::Kind::kAvroData
                       ? RowsOf(*Unwrap(ReadAvroBlock(*LocalStorage(), block)))
                       : ReadParquet(block.path, block.offset, block.length)) {
      const std::string key = KeyOf(row);
      if (block.is_partial) row.merge(rows_.find(key)->second);
      if (!config_.ordering_fields.empty() && IsStale(key, row[config_.ordering_fields[0]]))
        continue;
      rows_.erase(key);
      rows_.emplace(key, row);
    }
  }

  const TableConfig& config_;
  std::multimap<std::string, Row> rows_;
};

void ExpectRows(const Timeline& timeline, bool with_logs, const Datum& columns, const Datum& rows) {
  Texts found;
  for (FileSlice slice : Unwrap(ListFileSlices(timeline))) {
    if (!with_logs) slice.log_files.clear();
    const SliceModel model(timeline, slice);
    for (const auto& [key, row] : model.rows()) {
      Texts values;
      for (const Datum& column : columns.items()) values.push_back(Text(*row.at(column.text())));
      found.push_back(fmt::format("[{}]", fmt::join(values, ",")));
    }
  }
  Texts expected;
  for (const Datum& row : rows.items()) expected.push_back(Text(row));
  EXPECT_THAT(found, ::testing::UnorderedElementsAreArray(expected));
}

void ExpectConfig(const TableConfig& config, const Datum& facts) {
  EXPECT_EQ(config.version, facts["table_version"].integer());
  EXPECT_EQ(config.type == TableType::kMergeOnRead, facts["table_type"].text() == "MERGE_ON_READ");
  EXPECT_EQ(fmt::format("[{}]", fmt::join(config.key_fields, ",")), Text(facts["record_key"]));
  EXPECT_EQ(fmt::format("[{}]", fmt::join(config.partition_fields, ",")),
            Text(facts["partition_fields"]));
  EXPECT_EQ(config.has_metadata_table, facts["metadata_table"].boolean());
  EXPECT_NE(config.key_generator, KeyGenerator::kOther);
}

void ExpectSchema(const Timeline& timeline, const Datum& columns) {
  const auto schema = Unwrap(timeline.ReadSchema());
  for (const Datum& column : columns.items()) EXPECT_GE(schema->GetFieldIndex(column.text()), 0);
  EXPECT_FALSE(IsMetaColumn(schema->field(0)->name()));
  EXPECT_TRUE(Unwrap(AvroToArrowSchema(Unwrap(ArrowToAvroSchema(*schema, "t"))))->Equals(*schema));
}

/// Nothing was cleaned in these tables, so every file that a commit names is still there.
void ExpectCommitsNameTheirFiles(const Timeline& timeline) {
  for (const Instant& instant : timeline.instants()) {
    EXPECT_TRUE(std::filesystem::exists(timeline.PathOf(instant))) << instant.FileName();
    if (!instant.is_write() || !instant.is_completed()) continue;
    for (const WriteStat& stat : Unwrap(timeline.ReadCommit(instant)).stats) {
      EXPECT_EQ(std::filesystem::file_size(timeline.table().Path(stat.path)), stat.file_size);
      EXPECT_EQ(stat.log.has_value(), !stat.path.ends_with(".parquet")) << stat.path;
    }
  }
}

class SparkTables : public test::SharedDataTest {
 protected:
  test::TempDir folder_;
};

TEST_F(SparkTables, GiveTheRowsThatSparkGives) {
  ASSERT_GE(ExpectedTables().members().size(), 31);
  for (const auto& [name, facts] : ExpectedTables().members()) {
    SCOPED_TRACE(name);
    const test::TempDir folder;
    const Timeline timeline = LoadTimeline(UnpackTable(name, folder));
    const Datum& columns = facts["columns"];
    ExpectConfig(timeline.config(), facts);
    ExpectSchema(timeline, columns);
    ExpectCommitsNameTheirFiles(timeline);
    ExpectRows(timeline, /*with_logs=*/true, columns, facts["rows"]);
    if (const Datum& past = facts["as_of"]; !past.is_null()) {
      ExpectRows(timeline.AsOf(past["instant"].text()), /*with_logs=*/true, columns, past["rows"]);
    }
    if (const Datum& rows = facts["read_optimized_rows"]; !rows.is_null()) {
      ExpectRows(timeline, /*with_logs=*/false, columns, rows);
    }
  }
}

TEST_F(SparkTables, LogCompactionReplacesItsBlocks) {
  const Timeline timeline = LoadTimeline(UnpackTable("spark_gold/table_log_compaction", folder_));
  const auto compaction = std::ranges::find_if(timeline.instants(), [&](const Instant& instant) {
    return Unwrap(timeline.ReadCommit(instant)).operation == "LOG_COMPACT";
  });
  ASSERT_NE(compaction, timeline.instants().end());
  const FileSlice slice = Unwrap(ListFileSlices(timeline)).at(0);
  EXPECT_LT(slice.log_files.at(0).instant_time, compaction->time);
  EXPECT_EQ(Unwrap(ListLogBlocks(timeline, slice)).at(0).instant_time, compaction->time);
}

TEST_F(SparkTables, DecimalOrderingValuesOfDeletes) {
  const Timeline timeline =
      LoadTimeline(UnpackTable("spark_gold/table_delete_ord_decimal", folder_));
  const auto blocks = Unwrap(ListLogBlocks(timeline, Unwrap(ListFileSlices(timeline)).at(0)));
  const auto deletes = Unwrap(ReadDeleteBlock(*LocalStorage(), blocks.back()));
  ASSERT_NE(deletes.at(0).ordering, nullptr);
  EXPECT_EQ(deletes[0].ordering->type->ToString(), "decimal128(30, 15)");
}

std::string Outline(const AvroType& type) {
  Texts children;
  for (const auto& child : type.children) children.push_back(Outline(*child));
  return fmt::format("{}{}({})", static_cast<int>(type.kind), type.names, fmt::join(children, " "));
}

TEST_F(SparkTables, EmbedTheSchemasThatWeWrite) {
  const TableLocation table = UnpackTable("mor_avro/v9_txns_simple_meta", folder_);
  const Timeline timeline = LoadTimeline(table);
  const auto expect_schema = [&](const Instant& instant, const std::string& ours) {
    const std::string file = test::ReadWholeFile(timeline.PathOf(instant));
    const size_t start = file.find("{\"type\"");
    const size_t end = file.find(std::string_view("]}\0", 3)) + 2;
    EXPECT_EQ(Outline(*Unwrap(ParseAvroSchema(ours))),
              Outline(*Unwrap(ParseAvroSchema(file.substr(start, end - start)))));
  };
  const Instant& replace =
      *std::ranges::find(timeline.instants(), Action::kReplaceCommit, &Instant::action);
  expect_schema(timeline.instants()[0], CommitMetadataSchema());
  expect_schema(replace, ReplaceCommitMetadataSchema());
  expect_schema(replace.In(State::kRequested), RequestedReplaceMetadataSchema());
}

}  // namespace
}  // namespace varlake::hudi
