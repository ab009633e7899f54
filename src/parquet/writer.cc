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
#include "varlake/parquet/encoded_row_group.h"
#include "varlake/parquet/file_plan.h"
#include "varlake/parquet/guard.h"
#include "varlake/parquet/parked_column.h"
#include "varlake/parquet/striper.h"
#include "varlake/shredding/shred_batch.h"

namespace varlake {
namespace {

std::vector<ColumnEncoder> MakeEncoders(const parquet::SchemaDescriptor& schema, PagePacker& packer,
                                        int64_t page_bytes) {
  std::vector<ColumnEncoder> encoders;
  encoders.reserve(schema.num_columns());
  for (int i = 0; i < schema.num_columns(); ++i)
    encoders.emplace_back(*schema.Column(i), packer, page_bytes);
  return encoders;
}

std::shared_ptr<parquet::WriterProperties> FileProperties() {
  static const auto properties = parquet::WriterProperties::Builder()
                                     .compression(parquet::Compression::ZSTD)
                                     ->created_by("varlake version " VARLAKE_VERSION)
                                     ->build();
  return properties;
}

/// Holds a row group in compressed form only.
class RowGroupEncoder final : public RowEncoder {
 public:
  explicit RowGroupEncoder(std::shared_ptr<const FilePlan> plan)
      : plan_(std::move(plan)),
        leaves_(MakeEncoders(plan_->parquet_schema, packer_, plan_->tuning.page_bytes)),
        striper_(*plan_, leaves_) {
    for (const std::string& name : plan_->tuning.searched_columns) {
      const auto field = plan_->schema->GetFieldByName(name);
      if (field != nullptr && BloomFilterBuilder::Supports(*field->type())) filters_[name] = {};
    }
  }

  Status Append(const arrow::RecordBatch& batch) override {
    const int64_t step = RowsPerSlice(batch);
    for (int64_t start = 0; start < batch.num_rows(); start += step) {
      ARROW_RETURN_NOT_OK(striper_.Add(*batch.Slice(start, step)));
    }
    for (auto& [name, filter] : filters_) {
      ARROW_RETURN_NOT_OK(filter.Add(batch.column(plan_->schema->GetFieldIndex(name))));
    }
    rows_ += batch.num_rows();
    return Status::OK();
  }

  Result<std::shared_ptr<const EncodedRows>> Finish() override {
    auto row_group = std::make_shared<EncodedRowGroup>();
    row_group->plan = plan_;
    row_group->rows = rows_;
    for (ColumnEncoder& leaf : leaves_) {
      ARROW_ASSIGN_OR_RAISE(row_group->columns.emplace_back(), leaf.Finish());
    }
    const parquet::SchemaDescriptor& schema = plan_->parquet_schema;
    for (const auto& [name, filter] : filters_) {
      const int leaf =
          schema.ColumnIndex(*schema.group_node()->field(plan_->schema->GetFieldIndex(name)));
      if (row_group->columns[leaf].dictionary) continue;
      if (std::string stored = filter.Finish(); !stored.empty()) {
        row_group->bloom_filters[leaf] = std::move(stored);
      }
    }
    ARROW_RETURN_NOT_OK(packer_.Finish());
    return row_group;
  }

 private:
  std::shared_ptr<const FilePlan> plan_;
  PagePacker packer_;
  std::vector<ColumnEncoder> leaves_;
  Striper striper_;
  std::map<std::string, BloomFilterBuilder> filters_;
  int64_t rows_ = 0;
};

/// Writes row groups with page checksums, then the page index and the footer.
class ParquetWriter final : public FileWriter {
 public:
  ParquetWriter(std::shared_ptr<const FilePlan> plan, std::shared_ptr<arrow::io::OutputStream> sink)
      : plan_(std::move(plan)),
        sink_(std::move(sink)),
        metadata_(parquet::FileMetaDataBuilder::Make(&plan_->parquet_schema, FileProperties())),
        page_index_(parquet::PageIndexBuilder::Make(&plan_->parquet_schema)) {}

  Status Append(const EncodedRows& encoded) override {
    const auto& row_group = static_cast<const EncodedRowGroup&>(encoded);
    if (row_group.rows == 0) return Status::OK();
    ARROW_RETURN_NOT_OK(Start());
    return GuardParquet([&]() -> Status {
      parquet::RowGroupMetaDataBuilder& metadata = *metadata_->AppendRowGroup();
      page_index_->AppendRowGroup();
      ARROW_ASSIGN_OR_RAISE(const int64_t size, WriteColumns(row_group, metadata));
      metadata.set_num_rows(row_group.rows);
      metadata.Finish(size);
      for (const auto& [index, filter] : row_group.bloom_filters) {
        const int leaf = index + (index < row_group.before_parked ? 0 : CountParked(row_group));
        ARROW_ASSIGN_OR_RAISE(const int64_t start, sink_->Tell());
        ARROW_RETURN_NOT_OK(sink_->Write(filter));
        bloom_filters_.push_back(
            {{row_groups_, leaf}, {start, static_cast<int32_t>(filter.size())}});
      }
      ++row_groups_;
      return Status::OK();
    });
  }

  Status Finish() override {
    ARROW_RETURN_NOT_OK(Start());
    return GuardParquet([&] {
      page_index_->Finish();
      const auto locations = page_index_->WriteTo(sink_.get());
      metadata_->SetIndexLocations(parquet::IndexKind::kColumnIndex,
                                   locations.column_index_locations);
      metadata_->SetIndexLocations(parquet::IndexKind::kOffsetIndex,
                                   locations.offset_index_locations);
      metadata_->SetIndexLocations(parquet::IndexKind::kBloomFilter, bloom_filters_);
      const auto entries = std::make_shared<arrow::KeyValueMetadata>();
      parquet::WriteFileMetaData(*metadata_->Finish(entries), sink_.get());
      return Status::OK();
    });
  }

 private:
  Status Start() const {
    ARROW_ASSIGN_OR_RAISE(const int64_t position, sink_->Tell());
    return position == 0 ? sink_->Write(std::string_view("PAR1")) : Status::OK();
  }

  static int CountParked(const EncodedRowGroup& row_group) {
    return row_group.parked != nullptr ? row_group.parked->leaves() : 0;
  }

  /// Gives their size before compression.
  Result<int64_t> WriteColumns(const EncodedRowGroup& row_group,
                               parquet::RowGroupMetaDataBuilder& metadata) const {
    if (std::ssize(row_group.columns) + CountParked(row_group) !=
        plan_->parquet_schema.num_columns()) {
      return Status::Invalid("a row group was encoded for a file with other columns");
    }
    int64_t size = 0;
    int leaf = 0;
    const auto write = [&](const EncodedChunk& column) {
      ARROW_ASSIGN_OR_RAISE(const int64_t bytes,
                            WriteColumn(leaf++, column, *metadata.NextColumnChunk()));
      size += bytes;
      return Status::OK();
    };
    const std::span columns = row_group.columns;
    for (const EncodedChunk& column : columns.first(row_group.before_parked)) {
      ARROW_RETURN_NOT_OK(write(column));
    }
    for (int i = 0; i < CountParked(row_group); ++i) {
      ARROW_ASSIGN_OR_RAISE(const EncodedChunk column, row_group.parked->Load(i));
      ARROW_RETURN_NOT_OK(write(column));
    }
    for (const EncodedChunk& column : columns.subspan(row_group.before_parked)) {
      ARROW_RETURN_NOT_OK(write(column));
    }
    return size;
  }

  /// Gives the chunk's size before compression.
  Result<int64_t> WriteColumn(int index, const EncodedChunk& column,
                              parquet::ColumnChunkMetaDataBuilder& chunk) const {
    ARROW_ASSIGN_OR_RAISE(const int64_t start, sink_->Tell());
    int64_t position = start;
    int64_t size = 0;
    const auto write = [&](const FramedPage& page) {
      position += page.stored_size();
      size += page.uncompressed_size();
      ARROW_RETURN_NOT_OK(sink_->Write(page.header));
      return sink_->Write(page.body);
    };
    std::map<parquet::Encoding::type, int32_t> dictionary_pages;
    if (column.dictionary) {
      ARROW_RETURN_NOT_OK(write(column.dictionary->frame));
      dictionary_pages[parquet::Encoding::PLAIN] = 1;
    }
    const int64_t data_start = position;
    std::map<parquet::Encoding::type, int32_t> data_pages;
    parquet::ColumnIndexBuilder& bounds = *page_index_->GetColumnIndexBuilder(index);
    parquet::OffsetIndexBuilder& offsets = *page_index_->GetOffsetIndexBuilder(index);
    for (const EncodedChunk::DataPage& page : column.pages) {
      const auto& [frame, encoding] = *page.packed;
      bounds.AddPage(page.statistics, {});
      offsets.AddPage(position, static_cast<int32_t>(frame.stored_size()), page.first_row);
      ++data_pages[encoding];
      ARROW_RETURN_NOT_OK(write(frame));
    }
    bounds.Finish();
    offsets.Finish(0);

    chunk.SetStatistics(column.statistics);
    // Readers size their batches by this, where encoding hides how large the values are.
    if (column.byte_array_bytes > 2 * size &&
        plan_->parquet_schema.Column(index)->physical_type() == parquet::Type::BYTE_ARRAY) {
      chunk.SetSizeStatistics({.unencoded_byte_array_data_bytes = column.byte_array_bytes});
    }
    chunk.Finish(column.entries, column.dictionary ? start : 0, /*index_page_offset=*/-1,
                 data_start, position - start, size, column.dictionary != nullptr,
                 /*dictionary_fallback=*/false, dictionary_pages, data_pages);
    return size;
  }

  std::shared_ptr<const FilePlan> plan_;
  std::shared_ptr<arrow::io::OutputStream> sink_;
  std::unique_ptr<parquet::FileMetaDataBuilder> metadata_;
  std::unique_ptr<parquet::PageIndexBuilder> page_index_;
  int32_t row_groups_ = 0;
  parquet::IndexLocations bloom_filters_;
};

}  // namespace

Result<std::unique_ptr<PlannedFile>> PlanParquetFile(std::shared_ptr<arrow::Schema> schema,
                                                     Layouts layouts, ParquetTuning tuning) {
  const auto make = [&] {
    return FilePlan::Make(std::move(schema), std::move(layouts), std::move(tuning));
  };
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<const FilePlan> plan, GuardParquet(make));
  return PlannedFor<RowGroupEncoder, ParquetWriter>(std::move(plan));
}

}  // namespace varlake
