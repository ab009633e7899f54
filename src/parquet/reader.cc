#include "varlake/parquet/reader.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include <algorithm>

#include "varlake/lazy_encodings.h"
#include "varlake/parquet/guard.h"
#include "varlake/parquet/pushdown.h"
#include "varlake/parquet/row_group_reader.h"

namespace varlake {
namespace {

constexpr int64_t kBatchBytes = int64_t{4} << 20;
constexpr int64_t kMostBatchRows = 65'536;

/// Column chunks of a row group beyond this are streamed, not fetched whole.
constexpr int64_t kLargestWholeRead = int64_t{8} << 20;
constexpr int64_t kStreamedBytes = int64_t{64} << 10;

parquet::ReaderProperties FileProperties() {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  properties.set_footer_read_size(16 << 10);
  return properties;
}

struct Footer {
  FileRange range;
  std::shared_ptr<ReadMeter> meter;
  std::shared_ptr<parquet::FileMetaData> metadata;
  SchemaNode columns;
};

/// Hands over the named columns encoded, where they came as dictionaries. A column whose declared
/// type is a dictionary is not among them, since it has to stay one.
class CodedBatches : public StoredBatchReader {
 public:
  CodedBatches(std::shared_ptr<arrow::RecordBatchReader> batches, std::vector<std::string> names)
      : batches_(std::move(batches)), names_(std::move(names)) {}

  Result<StoredBatch> Next() override {
    StoredBatch batch;
    ARROW_ASSIGN_OR_RAISE(batch.flat, batches_->Next());
    for (const std::string& name : names_) {
      const auto column = batch.flat->GetColumnByName(name);
      if (column == nullptr || column->type_id() != arrow::Type::DICTIONARY) continue;
      ARROW_ASSIGN_OR_RAISE(auto values, lazy::FromArrow(column));
      batch.encoded.push_back({{.column = {name}}, std::move(values)});
    }
    return batch;
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  std::vector<std::string> names_;
};

class ParquetRowGroup : public RowGroup {
 public:
  ParquetRowGroup(std::shared_ptr<const Footer> footer, int index, int64_t first_row)
      : footer_(std::move(footer)),
        metadata_(footer_->metadata->RowGroup(index)),
        index_(index),
        first_row_(first_row) {}

  const std::string& file_name() const override { return footer_->range.path; }
  int64_t first_row() const override { return first_row_; }
  int64_t num_rows() const override { return metadata_->num_rows(); }

  ValueRange RangeOf(const ColumnUse& use) const override {
    // Statistics that cannot be decoded prove nothing.
    return GuardParquet([&]() -> Result<ValueRange> {
             return RangeInRowGroup(footer_->columns, *metadata_, use);
           })
        .ValueOr(ValueRange{});
  }

  int64_t BatchRows(std::span<const ColumnUse> uses) const override {
    return GuardParquet([&]() -> Result<int64_t> {
             double bytes = 1;
             for (const int leaf : SelectLeaves(footer_->columns, *metadata_, uses).AllLeaves()) {
               const auto chunk = metadata_->ColumnChunk(leaf);
               const auto sizes = chunk->size_statistics();
               // Whatever its encoding, an entry takes a few bytes in Arrow.
               bytes += 2 * static_cast<double>(chunk->num_values()) +
                        static_cast<double>(std::max(
                            chunk->total_uncompressed_size(),
                            sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0));
             }
             const double rows = static_cast<double>(num_rows()) * kBatchBytes / bytes;
             return static_cast<int64_t>(std::clamp<double>(rows, 1, kMostBatchRows));
           })
        .ValueOr(1);
  }

  Result<std::shared_ptr<arrow::RecordBatchReader>> Read(std::span<const ColumnUse> uses,
                                                         int64_t batch_rows) const override {
    return GuardParquet(
        [&] { return ReadLeaves(SelectLeaves(footer_->columns, *metadata_, uses), batch_rows); });
  }

  Result<std::unique_ptr<StoredBatchReader>> ReadEncoded(std::span<const ColumnUse> uses,
                                                         int64_t batch_rows) const override {
    return GuardParquet([&]() -> Result<std::unique_ptr<StoredBatchReader>> {
      LeafSelection selection = SelectLeaves(footer_->columns, *metadata_, uses);
      std::vector<std::string> names;
      for (const SchemaNode& column : footer_->columns.children) {
        if (!selection.leaves.contains(column.leaf) ||
            !arrow::is_binary_like(column.field->type()->id())) {
          continue;
        }
        selection.coded.insert(column.leaf);
        names.push_back(column.field->name());
      }
      ARROW_ASSIGN_OR_RAISE(auto batches, ReadLeaves(selection, batch_rows));
      return std::make_unique<CodedBatches>(std::move(batches), std::move(names));
    });
  }

 private:
  Result<std::shared_ptr<arrow::RecordBatchReader>> ReadLeaves(const LeafSelection& selection,
                                                               int64_t batch_rows) const {
    parquet::ReaderProperties file_properties = FileProperties();
    int64_t room = kLargestWholeRead;
    for (const int leaf : selection.AllLeaves()) {
      const auto chunk = metadata_->ColumnChunk(leaf);
      const int64_t size =
          std::clamp<int64_t>(chunk->total_compressed_size(), 0, footer_->range.length);
      footer_->meter->AddColumn(metadata_->schema()->Column(leaf)->path()->ToDotString(), size);
      room -= size;
    }
    if (room < 0) file_properties.enable_buffered_stream();
    file_properties.set_buffer_size(kStreamedBytes);

    ARROW_ASSIGN_OR_RAISE(auto source, footer_->range.Open(footer_->meter));
    return ReadRowGroup(std::move(source), file_properties, footer_->metadata, footer_->columns,
                        index_, selection, batch_rows);
  }

  std::shared_ptr<const Footer> footer_;
  std::unique_ptr<parquet::RowGroupMetaData> metadata_;
  int index_;
  int64_t first_row_;
};

Result<ParquetFile> ReadFooter(const std::shared_ptr<Footer>& footer,
                               std::shared_ptr<arrow::io::RandomAccessFile> source) {
  footer->metadata =
      parquet::ParquetFileReader::Open(std::move(source), FileProperties())->metadata();
  ARROW_ASSIGN_OR_RAISE(footer->columns, DescribeColumns(*footer->metadata, ArrowProperties()));
  for (int leaf = 0; leaf < footer->metadata->num_columns(); ++leaf) {
    footer->meter->AddColumn(footer->metadata->schema()->Column(leaf)->path()->ToDotString(), 0);
  }

  ParquetFile file{.schema = arrow::schema(footer->columns.field->type()->fields())};
  int64_t first_row = 0;
  for (int i = 0; i < footer->metadata->num_row_groups(); ++i) {
    const auto row_group = std::make_shared<ParquetRowGroup>(footer, i, first_row);
    const int64_t rows = row_group->num_rows();
    if (rows < 0 || rows > INT32_MAX)
      return Status::Invalid("row group ", i, " claims ", rows, " rows");
    if (rows != 0) file.row_groups.push_back(row_group);
    first_row += rows;
  }
  // A footer has no checksum. Early versions of parquet-rs left the total at zero.
  if (const int64_t total = footer->metadata->num_rows(); total != 0 && total != first_row) {
    return Status::Invalid("the footer claims ", total, " rows, but its row groups ", first_row);
  }
  return file;
}

}  // namespace

Result<ParquetFile> OpenParquet(FileRange range, std::shared_ptr<ReadMeter> meter) {
  ARROW_ASSIGN_OR_RAISE(const auto source, range.Open(meter));
  const auto footer = std::make_shared<Footer>(std::move(range), std::move(meter));
  return WithContext(GuardParquet([&] { return ReadFooter(footer, source); }), footer->range.path);
}

}  // namespace varlake
