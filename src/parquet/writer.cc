#include "varlake/parquet/writer.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/size_statistics.h>

#include <algorithm>
#include <map>

#include "varlake/parquet/bloom_filter.h"
#include "varlake/parquet/column_encoder.h"
#include "varlake/parquet/file_plan.h"
#include "varlake/parquet/guard.h"
#include "varlake/parquet/striper.h"
#include "varlake/shredding/shred_batch.h"

namespace varlake {

struct EncodedRowGroup {
  int64_t rows = 0;
  std::vector<EncodedChunk> columns;
  /// By leaf.
  std::map<int, std::string> bloom_filters;
};

namespace {

std::vector<ColumnEncoder> MakeEncoders(const parquet::SchemaDescriptor& schema,
                                        PageCompressor& compressor, int64_t page_bytes) {
  std::vector<ColumnEncoder> encoders;
  encoders.reserve(schema.num_columns());
  for (int i = 0; i < schema.num_columns(); ++i)
    encoders.emplace_back(*schema.Column(i), compressor, page_bytes);
  return encoders;
}

std::shared_ptr<parquet::WriterProperties> FileProperties() {
  static const auto properties = parquet::WriterProperties::Builder()
                                     .compression(parquet::Compression::ZSTD)
                                     ->created_by("varlake version " VARLAKE_VERSION)
                                     ->build();
  return properties;
}

}  // namespace

Result<std::shared_ptr<const FilePlan>> PlanParquetFile(std::shared_ptr<arrow::Schema> schema,
                                                        Layouts layouts, ParquetTuning tuning) {
  return GuardParquet(
      [&] { return FilePlan::Make(std::move(schema), std::move(layouts), std::move(tuning)); });
}

struct RowGroupEncoder::State {
  explicit State(std::shared_ptr<const FilePlan> file_plan)
      : plan(std::move(file_plan)),
        shredder(plan->schema, plan->layouts),
        leaves(MakeEncoders(plan->parquet_schema, compressor, plan->tuning.page_bytes)),
        striper(leaves) {
    for (const std::string& name : plan->tuning.searched_columns) {
      const auto field = plan->schema->GetFieldByName(name);
      if (field != nullptr && BloomFilterBuilder::Supports(*field->type())) filters[name] = {};
    }
  }

  std::shared_ptr<const FilePlan> plan;
  BatchShredder shredder;
  PageCompressor compressor;
  std::vector<ColumnEncoder> leaves;
  Striper striper;
  std::map<std::string, BloomFilterBuilder> filters;
  int64_t rows = 0;
};

RowGroupEncoder::RowGroupEncoder(std::shared_ptr<const FilePlan> plan)
    : state_(std::make_unique<State>(std::move(plan))) {}

RowGroupEncoder::~RowGroupEncoder() = default;

Status RowGroupEncoder::Append(const arrow::RecordBatch& batch) {
  const int64_t step = RowsPerSlice(batch);
  for (int64_t start = 0; start < batch.num_rows(); start += step) {
    const auto slice = batch.Slice(start, step);
    ARROW_ASSIGN_OR_RAISE(const arrow::ArrayVector columns, state_->shredder.Shred(*slice));
    ARROW_RETURN_NOT_OK(
        state_->striper.Add(*state_->plan->shredded_schema, columns, slice->num_rows()));
  }
  for (auto& [name, filter] : state_->filters) {
    ARROW_RETURN_NOT_OK(filter.Add(batch.column(state_->plan->schema->GetFieldIndex(name))));
  }
  state_->rows += batch.num_rows();
  return Status::OK();
}

Result<std::shared_ptr<const EncodedRowGroup>> RowGroupEncoder::Finish() {
  auto row_group = std::make_shared<EncodedRowGroup>();
  row_group->rows = state_->rows;
  for (ColumnEncoder& leaf : state_->leaves) {
    ARROW_ASSIGN_OR_RAISE(row_group->columns.emplace_back(), leaf.Finish());
  }
  const parquet::SchemaDescriptor& schema = state_->plan->parquet_schema;
  for (const auto& [name, filter] : state_->filters) {
    const int leaf =
        schema.ColumnIndex(*schema.group_node()->field(state_->plan->schema->GetFieldIndex(name)));
    if (row_group->columns[leaf].dictionary) continue;
    if (std::string stored = filter.Finish(); !stored.empty()) {
      row_group->bloom_filters[leaf] = std::move(stored);
    }
  }
  return row_group;
}

struct ParquetWriter::State {
  Status Start() const {
    ARROW_ASSIGN_OR_RAISE(const int64_t position, sink->Tell());
    return position == 0 ? sink->Write(std::string_view("PAR1")) : Status::OK();
  }

  /// Gives the chunk's size before compression.
  Result<int64_t> WriteColumn(int index, const EncodedChunk& column,
                              parquet::ColumnChunkMetaDataBuilder& chunk) const {
    ARROW_ASSIGN_OR_RAISE(const int64_t start, sink->Tell());
    int64_t position = start;
    int64_t size = 0;
    const auto write = [&](const FramedPage& page) {
      position += page.stored_size();
      size += page.uncompressed_size();
      ARROW_RETURN_NOT_OK(sink->Write(page.header));
      return sink->Write(page.body);
    };
    std::map<parquet::Encoding::type, int32_t> dictionary_pages;
    if (column.dictionary) {
      ARROW_RETURN_NOT_OK(write(*column.dictionary));
      dictionary_pages[parquet::Encoding::PLAIN] = 1;
    }
    const int64_t data_start = position;
    std::map<parquet::Encoding::type, int32_t> data_pages;
    parquet::ColumnIndexBuilder& bounds = *page_index->GetColumnIndexBuilder(index);
    parquet::OffsetIndexBuilder& offsets = *page_index->GetOffsetIndexBuilder(index);
    for (const EncodedChunk::DataPage& page : column.pages) {
      bounds.AddPage(page.statistics, {});
      offsets.AddPage(position, static_cast<int32_t>(page.frame.stored_size()), page.first_row);
      ++data_pages[page.encoding];
      ARROW_RETURN_NOT_OK(write(page.frame));
    }
    bounds.Finish();
    offsets.Finish(0);

    chunk.SetStatistics(column.statistics);
    // Readers size their batches by this, where encoding hides how large the values are.
    if (column.byte_array_bytes > 2 * size &&
        plan->parquet_schema.Column(index)->physical_type() == parquet::Type::BYTE_ARRAY) {
      chunk.SetSizeStatistics({.unencoded_byte_array_data_bytes = column.byte_array_bytes});
    }
    chunk.Finish(column.entries, column.dictionary ? start : 0, /*index_page_offset=*/-1,
                 data_start, position - start, size, column.dictionary.has_value(),
                 /*dictionary_fallback=*/false, dictionary_pages, data_pages);
    return size;
  }

  std::shared_ptr<const FilePlan> plan;
  std::shared_ptr<arrow::io::OutputStream> sink;
  std::unique_ptr<parquet::FileMetaDataBuilder> metadata;
  std::unique_ptr<parquet::PageIndexBuilder> page_index;
  int32_t row_groups = 0;
  parquet::IndexLocations bloom_filters;
};

ParquetWriter::ParquetWriter(std::shared_ptr<const FilePlan> plan,
                             std::shared_ptr<arrow::io::OutputStream> sink)
    : state_(std::make_unique<State>()) {
  state_->metadata = parquet::FileMetaDataBuilder::Make(&plan->parquet_schema, FileProperties());
  state_->page_index = parquet::PageIndexBuilder::Make(&plan->parquet_schema);
  state_->plan = std::move(plan);
  state_->sink = std::move(sink);
}

ParquetWriter::~ParquetWriter() = default;

Status ParquetWriter::Append(const EncodedRowGroup& row_group) {
  if (row_group.rows == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(state_->Start());
  return GuardParquet([&]() -> Status {
    parquet::RowGroupMetaDataBuilder& metadata = *state_->metadata->AppendRowGroup();
    state_->page_index->AppendRowGroup();
    int64_t size = 0;
    int index = 0;
    for (const EncodedChunk& column : row_group.columns) {
      ARROW_ASSIGN_OR_RAISE(const int64_t column_size,
                            state_->WriteColumn(index++, column, *metadata.NextColumnChunk()));
      size += column_size;
    }
    metadata.set_num_rows(row_group.rows);
    metadata.Finish(size);
    for (const auto& [leaf, filter] : row_group.bloom_filters) {
      ARROW_ASSIGN_OR_RAISE(const int64_t start, state_->sink->Tell());
      ARROW_RETURN_NOT_OK(state_->sink->Write(filter));
      state_->bloom_filters.push_back(
          {{state_->row_groups, leaf}, {start, static_cast<int32_t>(filter.size())}});
    }
    ++state_->row_groups;
    return Status::OK();
  });
}

Status ParquetWriter::Finish(const std::map<std::string, std::string>& footer) {
  ARROW_RETURN_NOT_OK(state_->Start());
  return GuardParquet([&] {
    state_->page_index->Finish();
    const auto locations = state_->page_index->WriteTo(state_->sink.get());
    state_->metadata->SetIndexLocations(parquet::IndexKind::kColumnIndex,
                                        locations.column_index_locations);
    state_->metadata->SetIndexLocations(parquet::IndexKind::kOffsetIndex,
                                        locations.offset_index_locations);
    state_->metadata->SetIndexLocations(parquet::IndexKind::kBloomFilter, state_->bloom_filters);
    const auto entries = std::make_shared<arrow::KeyValueMetadata>();
    for (const auto& [key, value] : footer) entries->Append(key, value);
    parquet::WriteFileMetaData(*state_->metadata->Finish(entries), state_->sink.get());
    return Status::OK();
  });
}

}  // namespace varlake
