#include "varlake/parquet/reader.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include <algorithm>

#include "varlake/lazy_encodings.h"
#include "varlake/parquet/chunk_indexes.h"
#include "varlake/parquet/guard.h"
#include "varlake/parquet/pushdown.h"
#include "varlake/parquet/row_group_reader.h"

namespace varlake {
namespace {

constexpr int64_t kBatchBytes = int64_t{4} << 20;
constexpr int64_t kMostBatchRows = 65'536;

/// Hands over top-level bytes and text encoded, where they came as dictionaries. A column whose
/// declared type is a dictionary is not among them, since it has to stay one.
class CodedBatches : public StoredBatchReader {
 public:
  CodedBatches(std::shared_ptr<const OpenedParquet> file, int row_group, LeafSelection selection,
               int64_t batch_rows)
      : file_(std::move(file)),
        row_group_(row_group),
        selection_(std::move(selection)),
        batch_rows_(batch_rows) {
    for (const SchemaNode& column : file_->footer->columns.children) {
      if (selection_.leaves.contains(column.leaf) &&
          arrow::is_binary_like(column.field->type()->id())) {
        selection_.coded.insert(column.leaf);
        names_.push_back(column.field->name());
      }
    }
  }

  void WillRead(const std::vector<bool>& batches) override { wanted_ = batches; }
  Status Skip() override { return wanted_.empty() ? Next().status() : Status::OK(); }

  Result<StoredBatch> Next() override {
    if (batches_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(batches_, GuardParquet([&] {
                              return ReadRowGroup(*file_, row_group_, selection_, batch_rows_,
                                                  wanted_);
                            }));
    }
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
  std::shared_ptr<const OpenedParquet> file_;
  int row_group_;
  LeafSelection selection_;
  int64_t batch_rows_;
  std::vector<std::string> names_;
  std::vector<bool> wanted_;
  std::shared_ptr<arrow::RecordBatchReader> batches_;
};

class ParquetRowGroup : public RowGroup {
 public:
  ParquetRowGroup(std::shared_ptr<const OpenedParquet> file, int index, int64_t first_row)
      : file_(std::move(file)),
        metadata_(file_->footer->metadata->RowGroup(index)),
        index_(index),
        first_row_(first_row) {}

  const std::string& file_name() const override { return file_->range.path; }
  int64_t first_row() const override { return first_row_; }
  int64_t num_rows() const override { return metadata_->num_rows(); }

  ValueRange RangeOf(const ColumnUse& use) const override { return RangeBy(use, std::nullopt); }

  std::unique_ptr<Statistics> StatisticsOfPart(int64_t offset, int64_t length) const override {
    if (length == num_rows()) return nullptr;
    return std::make_unique<Part>(*this, RowSpan{offset, offset + length});
  }

  int64_t BatchRows(std::span<const ColumnUse> uses) const override {
    return GuardParquet([&]() -> Result<int64_t> {
             double bytes = 1;
             for (const int leaf :
                  SelectLeaves(file_->footer->columns, *metadata_, uses).AllLeaves()) {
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
    return GuardParquet([&] {
      return ReadRowGroup(*file_, index_, SelectLeaves(file_->footer->columns, *metadata_, uses),
                          batch_rows);
    });
  }

  Result<std::unique_ptr<StoredBatchReader>> ReadEncoded(std::span<const ColumnUse> uses,
                                                         int64_t batch_rows) const override {
    return GuardParquet([&]() -> Result<std::unique_ptr<StoredBatchReader>> {
      return std::make_unique<CodedBatches>(
          file_, index_, SelectLeaves(file_->footer->columns, *metadata_, uses), batch_rows);
    });
  }

 private:
  class Part : public Statistics {
   public:
    Part(const ParquetRowGroup& whole, RowSpan rows) : whole_(whole), rows_(rows) {}

    ValueRange RangeOf(const ColumnUse& use) const override { return whole_.RangeBy(use, rows_); }

   private:
    const ParquetRowGroup& whole_;
    RowSpan rows_;
  };

  ValueRange RangeBy(const ColumnUse& use, std::optional<RowSpan> part) const {
    // Statistics that cannot be decoded prove nothing.
    return GuardParquet([&]() -> Result<ValueRange> {
             return RangeInRowGroup(file_->footer->columns, *metadata_, use, {indexes_, part});
           })
        .ValueOr(ValueRange{});
  }

  std::shared_ptr<const OpenedParquet> file_;
  std::unique_ptr<parquet::RowGroupMetaData> metadata_;
  int index_;
  int64_t first_row_;
  mutable ChunkIndexes indexes_{*file_, *metadata_};
};

Result<ParquetFile> ListRowGroups(const std::shared_ptr<const OpenedParquet>& opened) {
  const ParsedFooter* footer = opened->footer.get();
  for (const std::string& path : footer->leaf_paths) opened->meter->AddColumn(path, 0);

  ParquetFile file{.schema = arrow::schema(footer->columns.field->type()->fields())};
  int64_t first_row = 0;
  for (int i = 0; i < footer->metadata->num_row_groups(); ++i) {
    const auto row_group = std::make_shared<ParquetRowGroup>(opened, i, first_row);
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
  const auto opened = std::make_shared<OpenedParquet>(std::move(range), std::move(meter));
  const auto read = [&]() -> Result<ParquetFile> {
    ARROW_ASSIGN_OR_RAISE(opened->footer, ReadFooter(*source));
    return ListRowGroups(opened);
  };
  return WithContext(GuardParquet(read), opened->range.path);
}

}  // namespace varlake
