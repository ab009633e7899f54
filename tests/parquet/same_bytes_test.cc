// The quicker ways to a row group must give the very bytes of the plain one.

#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>

#include <regex>
#include <thread>

#include "support/assertions.h"
#include "support/random_json.h"
#include "varlake/parquet/encoded_row_group.h"
#include "varlake/parquet/file_plan.h"
#include "varlake/parquet/parked_column.h"
#include "varlake/shredding/shred_batch.h"
#include "varlake/util/side_jobs.h"
#include "varlake/variant.h"
#include "varlake/variant/arrow_type.h"

namespace varlake::test {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

ArrayPtr Texts(int rows, const std::function<std::optional<std::string>(int)>& make) {
  arrow::StringBuilder texts;
  for (int row = 0; row < rows; ++row) {
    const auto text = make(row);
    EXPECT_OK(text ? texts.Append(*text) : texts.AppendNull());
  }
  return Unwrap(texts.Finish());
}

ArrayPtr Variants(int rows, RandomJson& random) {
  return Unwrap(ParseJson(*Texts(rows, [&](int /*row*/) {
    return random.Below(9) == 0 ? std::nullopt : std::optional(random.Document());
  })));
}

std::shared_ptr<const EncodedRows> Encode(RowEncoder& encoder, const arrow::RecordBatch& batch) {
  // So few that the encoder does not cut them by their size, which would move the ends of pages.
  constexpr int64_t kStep = 100;
  for (int64_t row = 0; row < batch.num_rows(); row += kStep) {
    EXPECT_OK(encoder.Append(*batch.Slice(row, kStep)));
  }
  return Unwrap(encoder.Finish());
}

std::string FileOf(const PlannedFile& plan, const EncodedRows& row_group) {
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = plan.NewWriter(sink);
  EXPECT_OK(writer->Append(row_group));
  EXPECT_OK(writer->Finish());
  return Unwrap(sink->Finish())->ToString();
}

std::shared_ptr<arrow::Field> WithoutMarks(const std::shared_ptr<arrow::Field>& field) {
  arrow::FieldVector members = field->type()->fields();
  for (auto& member : members) member = WithoutMarks(member);
  if (members.empty()) return field;
  const bool is_list = field->type()->id() == arrow::Type::LIST;
  return field->WithType(is_list ? arrow::list(members[0]) : arrow::struct_(members))
      ->RemoveMetadata();
}

/// Variants at the top, in a list with NULLs and gaps, and in a struct that hides some.
BatchPtr NestedVariants(RandomJson& random) {
  constexpr int kRows = 120;
  std::string offsets = "[2";
  int end = 2;
  for (int row = 1; row <= kRows; ++row) {
    end += random.Below(4);
    offsets += row != kRows && random.Below(5) == 0 ? ",null" : fmt::format(",{}", end);
  }
  const auto list_type = arrow::list(VariantField("element"));
  const ArrayPtr lists = Unwrap(arrow::ListArray::FromArrays(
      list_type, *Unwrap(arrow::json::ArrayFromJSONString(arrow::int32(), offsets + "]")),
      *Variants(end + 3, random)));
  const ArrayPtr structs = Unwrap(arrow::StructArray::Make(
      {Variants(kRows, random)}, {VariantField("v")}, Variants(kRows, random)->null_bitmap()));
  const auto schema = arrow::schema(
      {VariantField("top"), arrow::field("l", list_type), arrow::field("s", structs->type())});
  return arrow::RecordBatch::Make(schema, kRows, {Variants(kRows, random), lists, structs})
      ->Slice(3);
}

TEST(SameBytes, VariantsGetThePagesThatTheirShreddedArraysWould) {
  // Shorter ones have another physical type outside a Variant.
  const std::regex decimal(R"(decimal\(\d+)");
  for (int seed = 0; seed < 30; ++seed) {
    RandomJson random(seed);
    const BatchPtr batch = NestedVariants(random);
    Layouts layouts;
    std::string spelt;
    for (const std::string& place : VariantPlaces(*batch->schema())) {
      const std::string layout = std::regex_replace(random.Layout(), decimal, "decimal(38");
      layouts[place] = Unwrap(ParseLayout(layout));
      spelt += layout + " ";
    }
    arrow::FieldVector fields = ShreddedSchema(*batch->schema(), layouts)->fields();
    for (auto& field : fields) field = WithoutMarks(field);
    const auto arrays =
        arrow::RecordBatch::Make(arrow::schema(fields), batch->num_rows(),
                                 Unwrap(BatchShredder(batch->schema(), layouts).Shred(*batch)));
    const auto direct = Unwrap(PlanParquetFile(batch->schema(), layouts));
    const auto plain = Unwrap(PlanParquetFile(arrays->schema(), {}));
    ASSERT_TRUE(FileOf(*direct, *Encode(*direct->NewEncoder(), *batch)) ==
                FileOf(*direct, *Encode(*plain->NewEncoder(), *arrays)))
        << seed << ": " << spelt;
  }
}

/// Its pages end elsewhere, so Arrow compares the values.
TEST(FilteredColumn, KeepsItsRowsOverManyPagesOfEveryEncoding) {
  constexpr int kRows = 30'000;
  // `late` starts without values, and `distinct` gives up its dictionary.
  const auto document = [](int row) {
    return fmt::format(R"({{"list":[{}],"late":{},"few":"{}","distinct":"{}","wide":-{}.5}})",
                       row % 3 == 0 ? "" : fmt::format("[{0},true],[],[{0}]", row),
                       row < 12'000 ? "null" : fmt::format(R"("{}")", row % 9), row % 5, row, row);
  };
  const auto is_kept = [](int row) { return row % 7 != 0 && (row < 15'000 || row > 25'000); };
  const auto schema = arrow::schema({VariantField("v")});
  const Layout layout = Unwrap(ParseLayout(
      "list array<array<int>>, late string, few string, `distinct` string, wide decimal(38,2)"));
  const std::shared_ptr<const PlannedFile> plan =
      Unwrap(PlanParquetFile(schema, {{"v", layout}}, {.page_bytes = 10'000}));
  const auto encode = [&](const std::vector<int>& rows) {
    const auto count = static_cast<int>(rows.size());
    const ArrayPtr variants =
        Unwrap(ParseJson(*Texts(count, [&](int i) { return document(rows[i]); })));
    const auto encoder = plan->NewEncoder();
    EXPECT_OK(encoder->Append(*arrow::RecordBatch::Make(schema, count, {variants})));
    return Unwrap(encoder->Finish());
  };
  const auto read = [&](const EncodedRows& rows) {
    const auto bytes = arrow::Buffer::FromString(FileOf(*plan, rows));
    return Unwrap(Unwrap(parquet::arrow::OpenFile(std::make_shared<arrow::io::BufferReader>(bytes),
                                                  arrow::default_memory_pool()))
                      ->ReadTable());
  };
  std::vector<int> all;
  std::vector<int> some;
  std::vector<uint8_t> kept;
  for (int row = 0; row < kRows; ++row) {
    all.push_back(row);
    kept.push_back(is_kept(row) ? 1 : 0);
    if (is_kept(row)) some.push_back(row);
  }
  SpillFile file;
  EncodedRowGroup filtered;
  filtered.rows = std::ssize(some);
  filtered.parked = Unwrap(Unwrap(ParkedColumn::Park(plan, *encode(all), file))->Filter(kept));
  EXPECT_TRUE(read(filtered)->Equals(*read(*encode(some))));
}

TEST(SameBytes, AFilteredColumnGetsThePagesOfJustItsKeptRows) {
  constexpr int kRows = 300;
  for (int seed = 0; seed < 30; ++seed) {
    RandomJson random(seed);
    const std::string layout = random.Layout();
    const auto schema = arrow::schema({VariantField("v")});
    const auto batch = arrow::RecordBatch::Make(schema, kRows, {Variants(kRows, random)});
    const std::shared_ptr<const PlannedFile> plan =
        Unwrap(PlanParquetFile(schema, {{"v", Unwrap(ParseLayout(layout))}}));
    const auto expected = plan->NewEncoder();
    std::vector<uint8_t> kept;
    for (int row = 0; row < kRows; ++row) {
      kept.push_back(row == seed || random.Below(4) < seed % 4 ? 1 : 0);
      if (kept.back() != 0) ASSERT_OK(expected->Append(*batch->Slice(row, 1)));
    }
    SpillFile file;
    const auto parked =
        Unwrap(ParkedColumn::Park(plan, *Encode(*plan->NewEncoder(), *batch), file));
    EncodedRowGroup filtered;
    filtered.rows = std::ranges::count(kept, 1);
    filtered.parked = Unwrap(parked->Filter(kept));
    ASSERT_TRUE(FileOf(*plan, filtered) == FileOf(*plan, *Unwrap(expected->Finish()))) << seed;
  }
}

/// Keys before and after the Variant, each with a Bloom filter.
class KeyedVariants : public ::testing::Test {
 protected:
  static constexpr int kRows = 9000;

  ArrayPtr Keys() {
    return Texts(kRows,
                 [&](int /*row*/) { return fmt::format("{:0>70}", random_.Below(1 << 30)); });
  }

  std::string Expected() const { return FileOf(*plan_, *Encode(*plan_->NewEncoder(), *batch_)); }

  RandomJson random_{1};
  const BatchPtr batch_ =
      arrow::RecordBatch::Make(arrow::schema({arrow::field("k", arrow::utf8()), VariantField("v"),
                                              arrow::field("z", arrow::utf8())}),
                               kRows, {Keys(), Variants(kRows, random_), Keys()});
  const Layouts layouts_ = {{"v", Unwrap(ParseLayout("a string, b array<bigint>, c double"))}};
  const ParquetTuning tuning_{.page_bytes = 10'000, .searched_columns = {"k", "z"}};
  const std::unique_ptr<PlannedFile> plan_ =
      Unwrap(PlanParquetFile(batch_->schema(), layouts_, tuning_));
};

TEST_F(KeyedVariants, HaveTheSameBytesWhenOtherThreadsPackTheirPages) {
  std::string helped;
  while (helped.empty()) {
    ASSERT_OK(ParallelForWithHelp(1, 3, [&](int64_t /*index*/) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      if (SideJobs().AreWanted()) helped = Expected();
      return Status::OK();
    }));
  }
  EXPECT_TRUE(helped == Expected());
}

TEST_F(KeyedVariants, HaveTheSameBytesWhenTheVariantWasParked) {
  const BatchPtr alone = Unwrap(batch_->SelectColumns({1}));
  const std::shared_ptr<const PlannedFile> plan =
      Unwrap(PlanParquetFile(alone->schema(), layouts_, tuning_));
  SpillFile file;
  const auto parked = Unwrap(ParkedColumn::Park(plan, *Encode(*plan->NewEncoder(), *alone), file));
  const auto others =
      Unwrap(PlanParquetFile(Unwrap(batch_->schema()->RemoveField(1)), {}, tuning_));
  const auto whole = Encode(*parked->EncodeAround(1, others->NewEncoder()), *batch_);
  EXPECT_EQ(static_cast<const EncodedRowGroup&>(*whole).bloom_filters.size(), 2);
  EXPECT_TRUE(FileOf(*plan_, *whole) == Expected());

  const auto too_few = parked->EncodeAround(1, others->NewEncoder());
  ASSERT_OK(too_few->Append(*batch_->Slice(1)));
  EXPECT_ERROR(too_few->Finish(), "cannot join");
}

}  // namespace
}  // namespace varlake::test
