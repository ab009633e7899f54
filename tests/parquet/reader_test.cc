#include "varlake/parquet/reader.h"

#include <arrow/io/memory.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>

#include <random>

#include "support/assertions.h"
#include "support/files.h"
#include "varlake/parquet/decodings.h"
#include "varlake/parquet/encodings.h"

// Arrow's writer is the peer for our decoders.

namespace varlake::test {
namespace {

using parquet::Encoding;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr int64_t kRows = 700;

class RandomColumns {
 public:
  explicit RandomColumns(uint64_t seed) : random_(seed) {}

  ArrayPtr Make(const TypePtr& type) {
    const auto builder = Unwrap(arrow::MakeBuilder(type));
    for (int64_t row = 0; row < kRows; ++row) {
      // Stretches without a value give pages and words of NULLs alone.
      EXPECT_OK(row % 350 >= 200 ? builder->AppendNull() : Append(*builder, true));
    }
    return Unwrap(builder->Finish());
  }

 private:
  template <typename Builder, typename Value>
  static Status Put(arrow::ArrayBuilder& builder, const Value& value) {
    return static_cast<Builder&>(builder).Append(value);
  }

  Status Append(arrow::ArrayBuilder& builder, bool nullable) {
    if (nullable && random_() % 5 == 0) return builder.AppendNull();
    const auto number = static_cast<int64_t>(random_()) >> random_() % 64;
    const TypePtr type = builder.type();
    switch (type->id()) {
      case arrow::Type::BOOL:
        return Put<arrow::BooleanBuilder>(builder, number % 2 == 0);
      case arrow::Type::INT32:
        return Put<arrow::Int32Builder>(builder, static_cast<int32_t>(number));
      case arrow::Type::INT64:
        return Put<arrow::Int64Builder>(builder, number);
      case arrow::Type::DOUBLE:
        return Put<arrow::DoubleBuilder>(builder, static_cast<double>(number));
      case arrow::Type::DECIMAL128:
        return Put<arrow::Decimal128Builder>(builder, arrow::Decimal128(number % 1'000'000));
      case arrow::Type::DECIMAL256:
        return Put<arrow::Decimal256Builder>(builder, arrow::Decimal256(number));
      case arrow::Type::STRING:
        return Put<arrow::StringBuilder>(
            builder, std::string(random_() % 70, 'p') + std::string(random_() % 3 * 20, 's'));
      case arrow::Type::STRUCT:
        for (int i = 0; i < type->num_fields(); ++i) {
          ARROW_RETURN_NOT_OK(Append(*builder.child(i), type->field(i)->nullable()));
        }
        return static_cast<arrow::StructBuilder&>(builder).Append();
      default:
        auto& lists = static_cast<arrow::ListBuilder&>(builder);
        ARROW_RETURN_NOT_OK(lists.Append());
        for (uint64_t i = random_() % 4; i > 0; --i) {
          ARROW_RETURN_NOT_OK(Append(*lists.value_builder(), type->field(0)->nullable()));
        }
        return Status::OK();
    }
  }

  std::mt19937_64 random_;
};

struct Form {
  /// RLE_DICTIONARY with a small limit falls back to PLAIN on the way.
  Encoding::type encoding;
  int64_t dictionary_bytes = 1 << 20;
  bool version_2 = false;
  arrow::Compression::type codec = arrow::Compression::ZSTD;
};

std::string WriteWithArrow(const ArrayPtr& column, const Form& form) {
  parquet::WriterProperties::Builder properties;
  properties.data_pagesize(64)->write_batch_size(50)->compression(form.codec);
  properties.enable_store_decimal_as_integer()->dictionary_pagesize_limit(form.dictionary_bytes);
  properties.enable_write_page_index();
  if (form.version_2) properties.data_page_version(parquet::ParquetDataPageVersion::V2);
  if (form.encoding != Encoding::RLE_DICTIONARY) {
    properties.disable_dictionary()->encoding(form.encoding);
  }
  const auto table =
      arrow::Table::Make(arrow::schema({arrow::field("c", column->type())}), {column});
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  EXPECT_OK(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), sink, kRows,
                                       properties.build()));
  return Unwrap(sink->Finish())->ToString();
}

Result<arrow::ArrayVector> ReadOurselves(const std::string& bytes, int64_t batch_rows) {
  static const TempDir folder;
  WriteWholeFile(folder / "f", bytes);
  ARROW_ASSIGN_OR_RAISE(const ParquetFile file,
                        OpenParquet({LocalStorage(), folder / "f", 0, std::ssize(bytes)},
                                    std::make_shared<ReadMeter>()));
  const std::vector<ColumnUse> uses = {{.column = {"c"}}};
  ARROW_ASSIGN_OR_RAISE(const auto reader, file.row_groups.at(0)->Read(uses, batch_rows));
  ARROW_ASSIGN_OR_RAISE(const auto batches, reader->ToRecordBatches());
  arrow::ArrayVector chunks;
  for (const auto& batch : batches) chunks.push_back(batch->column(0));
  return chunks;
}

std::vector<TypePtr> Nestings(const TypePtr& leaf) {
  const auto list = [](const TypePtr& type, bool nullable = true) {
    return arrow::list(arrow::field("element", type, nullable));
  };
  const auto pair = [&](const TypePtr& type) {
    return arrow::struct_({arrow::field("a", type), arrow::field("b", leaf, false)});
  };
  return {leaf, pair(pair(leaf)), list(leaf, false), list(list(leaf)), list(pair(list(leaf)))};
}

TEST(ParquetReader, AScanGetsTheDictionaryIfEveryPageUsesIt) {
  const ArrayPtr column = RandomColumns(1).Make(arrow::utf8());
  const std::vector<ColumnUse> uses = {{.column = {"c"}}};
  const TempDir folder;
  for (const int64_t dictionary_bytes : {300, 1 << 20}) {
    const std::string bytes = WriteWithArrow(column, {Encoding::RLE_DICTIONARY, dictionary_bytes});
    WriteWholeFile(folder / "f", bytes);
    const ParquetFile file = Unwrap(OpenParquet(
        {LocalStorage(), folder / "f", 0, std::ssize(bytes)}, std::make_shared<ReadMeter>()));
    const auto reader = Unwrap(file.row_groups.at(0)->ReadEncoded(uses, 100));
    ASSERT_OK(reader->Skip());
    const StoredBatch batch = Unwrap(reader->Next());
    if (dictionary_bytes == 300) {
      EXPECT_TRUE(batch.encoded.empty());
      EXPECT_TRUE(batch.flat->column(0)->Equals(column->Slice(100, 100)));
    } else {
      const LazyArray& values = *batch.encoded.at(0).values;
      EXPECT_EQ(values.encoding(), LazyArray::Encoding::kDictionary);
      EXPECT_TRUE(Unwrap(values.Flatten())->Equals(column->Slice(100, 100)));
    }
  }
}

TEST(ParquetReader, ReadsEveryEncodingAtAnyNestingAndBatchSize) {
  const std::pair<TypePtr, std::vector<Encoding::type>> cases[] = {
      {arrow::boolean(), {Encoding::RLE}},
      {arrow::int32(), {Encoding::DELTA_BINARY_PACKED}},
      {arrow::int64(), {Encoding::DELTA_BINARY_PACKED}},
      {arrow::float64(), {Encoding::BYTE_STREAM_SPLIT}},
      {arrow::decimal128(9, 2), {}},
      {arrow::decimal128(30, 2), {Encoding::DELTA_BYTE_ARRAY, Encoding::BYTE_STREAM_SPLIT}},
      {arrow::decimal256(50, 2), {}},
      {arrow::utf8(), {Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY}}};
  uint64_t seed = 0;
  for (const auto& [leaf, encodings] : cases) {
    std::vector<Form> forms = {{Encoding::PLAIN},
                               {Encoding::RLE_DICTIONARY},
                               {Encoding::RLE_DICTIONARY, 300, true},
                               {Encoding::PLAIN, 0, true, arrow::Compression::SNAPPY}};
    for (const Encoding::type encoding : encodings) forms.push_back({encoding});
    for (const TypePtr& type : Nestings(leaf)) {
      const ArrayPtr column = RandomColumns(++seed).Make(type);
      for (const Form& form : forms) {
        SCOPED_TRACE(type->ToString() + " " + parquet::EncodingToString(form.encoding));
        const std::string file = WriteWithArrow(column, form);
        for (const int64_t batch_rows : {int64_t{67}, kRows}) {
          const arrow::ChunkedArray read(Unwrap(ReadOurselves(file, batch_rows)));
          ASSERT_OK(read.ValidateFull());
          ASSERT_TRUE(read.Equals(arrow::ChunkedArray(column))) << read.ToString();
        }
      }
    }
  }
}

struct OpenedBytes {
  explicit OpenedBytes(const std::string& bytes) {
    WriteWholeFile(folder / "f", bytes);
    rows = Unwrap(OpenParquet({LocalStorage(), folder / "f", 0, std::ssize(bytes)}, meter))
               .row_groups.at(0);
  }

  /// An error, or whether the wanted batches have the column's values.
  Result<bool> ReadsAs(const arrow::Array& column, int64_t batch_rows,
                       const std::vector<bool>& wanted) const {
    const std::vector<ColumnUse> uses = {{.column = {"c"}}};
    ARROW_ASSIGN_OR_RAISE(const auto reader, rows->ReadEncoded(uses, batch_rows));
    reader->WillRead(wanted);
    for (int64_t batch = 0; batch < std::ssize(wanted); ++batch) {
      if (!wanted[batch]) {
        ARROW_RETURN_NOT_OK(reader->Skip());
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(const StoredBatch read, reader->Next());
      const ArrayPtr values =
          read.encoded.empty() ? read.flat->column(0) : Unwrap(read.encoded[0].values->Flatten());
      if (!values->Equals(column.Slice(batch * batch_rows, batch_rows))) return false;
    }
    return true;
  }

  TempDir folder;
  std::shared_ptr<ReadMeter> meter = std::make_shared<ReadMeter>();
  RowGroupPtr rows;
};

TEST(ParquetReader, ReadsAnyChoiceOfBatches) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const TypePtr& leaf : {arrow::int64(), arrow::utf8(), arrow::decimal256(50, 2)}) {
    for (const TypePtr& type : Nestings(leaf)) {
      const ArrayPtr column = RandomColumns(random()).Make(type);
      for (const Form& form : {Form{Encoding::RLE_DICTIONARY},
                               {Encoding::RLE_DICTIONARY, 300, true},
                               {Encoding::PLAIN, 0, false, arrow::Compression::SNAPPY}}) {
        const OpenedBytes file(WriteWithArrow(column, form));
        for (const int64_t batch_rows : {1, 33, 50, 130}) {
          std::vector<bool> wanted((kRows + batch_rows - 1) / batch_rows);
          const uint64_t one_in = 1 + random() % wanted.size();
          for (auto&& is_wanted : wanted) is_wanted = random() % one_in == 0;
          ASSERT_TRUE(Unwrap(file.ReadsAs(*column, batch_rows, wanted)))
              << type->ToString() << " in batches of " << batch_rows;
        }
      }
    }
  }
}

TEST(ParquetReader, FetchesOnlyThePagesOfWantedBatches) {
  for (const TypePtr& type : Nestings(arrow::utf8())) {
    const ArrayPtr column = RandomColumns(1).Make(type);
    const std::string bytes =
        WriteWithArrow(column, {Encoding::PLAIN, 0, false, arrow::Compression::UNCOMPRESSED});
    const OpenedBytes file(bytes);
    const int64_t for_footer = file.meter->bytes();
    std::vector<bool> wanted(kRows / 10);
    wanted[41] = true;
    ASSERT_TRUE(Unwrap(file.ReadsAs(*column, 10, wanted)));
    EXPECT_LT(file.meter->bytes() - for_footer, std::ssize(bytes) / 5) << type->ToString();
  }
}

TEST(ParquetReader, ADamagedPageIndexNeverGivesOtherRows) {
  for (const TypePtr& type :
       {arrow::int64(), arrow::list(arrow::field("element", arrow::int64()))}) {
    const ArrayPtr column = RandomColumns(1).Make(type);
    const std::string bytes = WriteWithArrow(column, {Encoding::PLAIN});
    const auto footer = parquet::ReadMetaData(
        std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes)));
    const auto index = footer->RowGroup(0)->ColumnChunk(0)->GetOffsetIndexLocation().value_or(
        parquet::IndexLocation{});
    std::vector<bool> wanted(kRows / 10);
    wanted[12] = wanted[41] = wanted[52] = true;
    int errors = 0;
    for (int64_t position = index.offset; position < index.offset + index.length; ++position) {
      std::string damaged = bytes;
      damaged[position] ^= 4;
      const Result<bool> is_equal = OpenedBytes(damaged).ReadsAs(*column, 10, wanted);
      errors += is_equal.ok() ? 0 : 1;
      ASSERT_TRUE(is_equal.ValueOr(true)) << "byte " << position - index.offset;
    }
    EXPECT_GT(errors, 0);
  }
}

TEST(ParquetReader, KnowsTheBoundsOfSomeRowsFromTheirPages) {
  arrow::Int64Builder numbers;
  for (int64_t row = 0; row < kRows; ++row) {
    ASSERT_OK(row >= 300 && row < 500 ? numbers.AppendNull() : numbers.Append(-row));
  }
  const OpenedBytes file(WriteWithArrow(Unwrap(numbers.Finish()), {Encoding::PLAIN}));
  const auto range_of = [&](int64_t offset, int64_t length) {
    return file.rows->StatisticsOfPart(offset, length)->RangeOf({.column = {"c"}});
  };
  const ValueRange early = range_of(60, 60);
  EXPECT_EQ(early.min->ToString(), "-149");
  EXPECT_EQ(early.max->ToString(), "-50");
  EXPECT_TRUE(early.none_null);
  const ValueRange late = range_of(299, 300);
  EXPECT_EQ(late.min->ToString(), "-599");
  EXPECT_EQ(late.max->ToString(), "-250");
  EXPECT_FALSE(late.none_null || late.all_null);
}

TEST(ParquetReader, SaysWhatIsWrongWithAFilesEnd) {
  const std::string file = WriteWithArrow(RandomColumns(1).Make(arrow::int64()), {Encoding::PLAIN});
  const std::string body = file.substr(0, file.size() - 8);
  const std::pair<std::string, std::string> cases[] = {{"", "cut short"},
                                                       {"PAR1", "cut short"},
                                                       {body, "cut short"},
                                                       {body + "1234PARE", "encrypted"},
                                                       {body + "zzzzPAR1", "the footer claims"}};
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(ReadOurselves(bytes, 100).status().message(), testing::HasSubstr(cause));
  }
}

TEST(ParquetReader, DamagedPagesGiveAnErrorOrSoundArrays) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  const ArrayPtr column = RandomColumns(1).Make(Nestings(arrow::utf8()).back());
  for (const Encoding::type encoding :
       {Encoding::PLAIN, Encoding::RLE_DICTIONARY, Encoding::DELTA_BYTE_ARRAY}) {
    const std::string file =
        WriteWithArrow(column, {.encoding = encoding, .codec = arrow::Compression::UNCOMPRESSED});
    int errors = 0;
    for (int round = 0; round < 150; ++round) {
      std::string damaged = file;
      // Bytes below 128, so that text stays UTF-8.
      for (int i = 0; i < 3; ++i) {
        damaged[4 + random() % (file.size() / 2)] = static_cast<char>(random() % 128);
      }
      const auto chunks = ReadOurselves(damaged, 200);
      errors += chunks.ok() ? 0 : 1;
      for (const ArrayPtr& chunk : chunks.ok() ? *chunks : arrow::ArrayVector()) {
        const Status sound = chunk->ValidateFull();
        ASSERT_TRUE(sound.ok() || sound.message().find("UTF8") != std::string::npos) << sound;
      }
    }
    EXPECT_GT(errors, 0);
  }
}

TEST(HybridDecoder, ReadsEveryWidthInAnySteps) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (int width = 1; width <= HybridDecoder::kMostBits; ++width) {
    std::vector<uint32_t> values;
    while (values.size() < 1000) {
      values.insert(values.end(), random() % 40 == 0 ? 70 : 1, random() >> (64 - width));
    }
    ByteBuffer encoded;
    EncodeHybrid(values, width, encoded);
    HybridDecoder decoder(encoded.view(), width);
    std::vector<uint32_t> decoded(values.size());
    for (std::span rest(decoded); !rest.empty();) {
      const size_t step = std::min<size_t>(rest.size(), 1 + random() % 50);
      ASSERT_TRUE(decoder.Read(rest.first(step)));
      rest = rest.subspan(step);
    }
    EXPECT_EQ(decoded, values) << width;
    EXPECT_FALSE(decoder.Read(std::span(decoded).first(8)));
  }
}

}  // namespace
}  // namespace varlake::test
