#include "varlake/parquet/writer.h"

#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include <random>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/parquet/reader.h"

// Arrow's reader is the oracle for our encoders.

namespace varlake::test {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;

std::shared_ptr<arrow::Buffer> WriteColumn(const ArrayPtr& column) {
  const auto schema = arrow::schema({arrow::field("c", column->type())});
  const auto plan = Unwrap(PlanParquetFile(schema, {}));
  const auto encoder = plan->NewEncoder();
  // An odd cut, so that bitmaps are met at every alignment.
  const auto batch = arrow::RecordBatch::Make(schema, column->length(), {column});
  const int64_t cut = std::min<int64_t>(3, column->length());
  EXPECT_OK(encoder->Append(*batch->Slice(0, cut)));
  EXPECT_OK(encoder->Append(*batch->Slice(cut)));
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = plan->NewWriter(sink);
  EXPECT_OK(writer->Append(*Unwrap(encoder->Finish())));
  EXPECT_OK(writer->Finish());
  return Unwrap(sink->Finish());
}

std::unique_ptr<parquet::ParquetFileReader> Open(const std::shared_ptr<arrow::Buffer>& file) {
  return parquet::ParquetFileReader::Open(std::make_shared<arrow::io::BufferReader>(file));
}

/// Gives the encodings that were used.
std::vector<parquet::Encoding::type> ExpectArrowReadsBack(const ArrayPtr& column) {
  const auto reader = Unwrap(
      parquet::arrow::FileReader::Make(arrow::default_memory_pool(), Open(WriteColumn(column))));
  const auto read = Unwrap(reader->ReadTable())->column(0);
  EXPECT_TRUE(read->Equals(arrow::ChunkedArray(column), arrow::EqualOptions().nans_equal(true)))
      << read->ToString();
  return reader->parquet_reader()->metadata()->RowGroup(0)->ColumnChunk(0)->encodings();
}

ArrayPtr FromJson(const std::shared_ptr<arrow::DataType>& type, std::string_view json) {
  return Unwrap(arrow::json::ArrayFromJSONString(type, json));
}

template <typename Builder, typename Make>
ArrayPtr Generate(int rows, Make make) {
  Builder builder;
  for (int row = 0; row < rows; ++row) {
    const auto value = make(row);
    EXPECT_TRUE((value ? builder.Append(*value) : builder.AppendNull()).ok());
  }
  return Unwrap(builder.Finish());
}

TEST(ParquetWriter, WritesEveryTypeAndNesting) {
  const auto numbers = arrow::list(arrow::field("element", arrow::int32()));
  const std::pair<std::shared_ptr<arrow::DataType>, const char*> cases[] = {
      {arrow::boolean(), "[true,null,false,true,true,false,false,true,true,true]"},
      {arrow::int8(), "[-128,null,127,0]"},
      {arrow::int16(), "[-32768,32767,null,1]"},
      {arrow::int32(), "[-2147483648,2147483647,-2147483648,null,0]"},
      {arrow::int64(), "[9223372036854775807,-9223372036854775808,null,-1,7]"},
      {arrow::float32(), "[1.5,null,-0.0,NaN]"},
      {arrow::float64(), "[1e308,null,-Inf,2]"},
      {arrow::decimal128(9, 2), R"(["-9999999.99",null,"0.01"])"},
      {arrow::decimal128(18, 0), R"(["-999999999999999999",null,"1"])"},
      {arrow::decimal128(38, 1), R"(["-1234567890123456789012345678901234567.8",null,"0.1"])"},
      {arrow::date32(), "[-1,null,20000]"},
      {arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), "[1,null]"},
      {arrow::timestamp(arrow::TimeUnit::MICRO), "[1,null]"},
      {arrow::timestamp(arrow::TimeUnit::MILLI), "[1,null]"},
      {arrow::timestamp(arrow::TimeUnit::NANO, "UTC"), "[1,null]"},
      {arrow::time64(arrow::TimeUnit::MICRO), "[1,null]"},
      {arrow::utf8(), R"(["",null,"é","a"])"},
      {arrow::binary(), "[null,null,null,null]"},
      {arrow::list(arrow::field("element", numbers)), "[null,[],[null],[[]],[[1,null],[2]],[[3]]]"},
      {arrow::struct_({arrow::field("a", numbers), arrow::field("b", arrow::utf8())}),
       R"([null,{},{"a":[]},{"a":[1,2],"b":"x"},{"b":""}])"},
  };
  for (const auto& [type, json] : cases) {
    SCOPED_TRACE(type->ToString());
    ExpectArrowReadsBack(FromJson(type, json));
  }
}

TEST(ParquetWriter, PacksDeltasOfEveryWidthAndCount) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int bits = 1; bits <= 64; ++bits) {
    SCOPED_TRACE(bits);
    uint64_t sum = 0;
    const auto column = Generate<arrow::Int64Builder>(100 + bits * 3, [&](int) {
      sum += 1 + (random() >> (64 - bits));
      return std::optional(static_cast<int64_t>(sum));
    });
    EXPECT_THAT(ExpectArrowReadsBack(column),
                ::testing::Contains(parquet::Encoding::DELTA_BINARY_PACKED));
  }
}

TEST(ParquetWriter, EncodesRunsAndMixturesOfEveryLength) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (int rows = 1; rows < 400; rows += 1 + rows / 20) {
    SCOPED_TRACE(rows);
    std::optional<int32_t> value;
    uint32_t left = 0;
    ExpectArrowReadsBack(Generate<arrow::Int32Builder>(rows, [&](int) {
      if (left-- == 0) {
        left = random() % 2 == 0 ? random() % 3 : random() % 70;
        value = random() % 3 == 0 ? std::nullopt : std::optional<int32_t>(random() % 9);
      }
      return value;
    }));
  }
}

TEST(ParquetWriter, PicksAStringEncodingAndChangesItBetweenPages) {
  using parquet::Encoding;
  using ::testing::IsSupersetOf;
  const auto encodings = [](auto make) {
    return ExpectArrowReadsBack(Generate<arrow::StringBuilder>(45'000, make));
  };
  const auto scrambled = [](int row) { return std::to_string(row * uint64_t{0x9E3779B97F4A7C15}); };
  EXPECT_THAT(encodings([&](int row) { return std::optional(scrambled(row)); }),
              IsSupersetOf({Encoding::DELTA_LENGTH_BYTE_ARRAY}));
  EXPECT_THAT(encodings([](int row) { return std::optional(fmt::format("order-{:08}", row)); }),
              IsSupersetOf({Encoding::DELTA_BYTE_ARRAY}));
  // Pages of NULL before and after those with values.
  EXPECT_THAT(encodings([&](int row) {
                return row > 25'000 && row < 26'000 ? std::optional(scrambled(row % 9))
                                                    : std::nullopt;
              }),
              IsSupersetOf({Encoding::RLE_DICTIONARY}));
  // The dictionary starts well, and then overflows.
  EXPECT_THAT(
      encodings([&](int row) { return std::optional(scrambled(row / 2) + std::string(300, 'x')); }),
      IsSupersetOf({Encoding::RLE_DICTIONARY, Encoding::DELTA_LENGTH_BYTE_ARRAY}));
}

TEST(ParquetWriter, IndexesEachPageWithItsOwnBounds) {
  const auto column = Generate<arrow::Int64Builder>(50'000, [](int row) {
    return row % 10 == 0 ? std::nullopt : std::optional<int64_t>(row / 100 - 250);
  });
  const auto reader = Open(WriteColumn(column));
  const auto index = reader->GetPageIndexReader()->RowGroup(0);
  const auto bounds = std::static_pointer_cast<parquet::Int64ColumnIndex>(index->GetColumnIndex(0));
  const auto pages = index->GetOffsetIndex(0)->page_locations();
  ASSERT_EQ(pages.size(), 3);
  for (size_t i = 0; i < pages.size(); ++i) {
    const int64_t first = pages[i].first_row_index;
    const int64_t end = i + 1 < pages.size() ? pages[i + 1].first_row_index : column->length();
    EXPECT_EQ(bounds->min_values()[i], first / 100 - 250);
    EXPECT_EQ(bounds->max_values()[i], (end - 1) / 100 - 250);
    EXPECT_EQ(bounds->null_counts()[i], column->Slice(first, end - first)->null_count());
  }
}

TEST(ParquetWriter, ShortensLongBoundsWithoutMakingThemFalse) {
  for (const std::string_view character : {"a", "\x7F", "é", "\xEF\xBF\xBF", "🙂"}) {
    std::string text = "x";
    for (int i = 0; i < 100; ++i) text += character;
    const auto statistics = Open(WriteColumn(Generate<arrow::StringBuilder>(
                                     1, [&](int) { return std::optional(text); })))
                                ->metadata()
                                ->RowGroup(0)
                                ->ColumnChunk(0)
                                ->encoded_statistics();
    EXPECT_LE(statistics->min(), text);
    EXPECT_GE(statistics->max(), text);
    for (const std::string& bound : {statistics->min(), statistics->max()}) {
      EXPECT_LE(bound.size(), 64);
      EXPECT_OK(arrow::StringScalar(bound).ValidateFull());
    }
  }
}

TEST(ParquetWriter, OrdersDecimalsBySignAndGivesNoBoundsBesideNan) {
  const auto statistics = [](const ArrayPtr& column) {
    return Open(WriteColumn(column))->metadata()->RowGroup(0)->ColumnChunk(0)->encoded_statistics();
  };
  const auto decimals = statistics(FromJson(arrow::decimal128(38, 0), R"(["1","-2","256","-1"])"));
  EXPECT_EQ(ToHex(decimals->min()), std::string(31, 'f') + "e");
  EXPECT_EQ(ToHex(decimals->max()), std::string(29, '0') + "100");
  EXPECT_FALSE(statistics(FromJson(arrow::float64(), "[1,NaN,2]"))->has_max);
}

TEST(ParquetReader, RefusesAPageWithAFlippedBit) {
  std::string bytes =
      WriteColumn(FromJson(arrow::utf8(), R"(["too short to compress"])"))->ToString();
  bytes[bytes.find("short")] ^= 1;
  const TempDir folder;
  WriteWholeFile(folder / "file", bytes);
  const ParquetFile file = Unwrap(OpenParquet(
      {LocalStorage(), folder / "file", 0, std::ssize(bytes)}, std::make_shared<ReadMeter>()));
  const std::vector<ColumnUse> uses = {{.column = {"c"}}};
  EXPECT_ERROR(Unwrap(file.row_groups[0]->Read(uses, 10))->Next(), "CRC");
}

}  // namespace
}  // namespace varlake::test
