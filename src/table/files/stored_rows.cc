#include "varlake/table/files/stored_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <numeric>
#include <optional>

#include "varlake/hudi/meta_columns.h"
#include "varlake/shredding/conform.h"
#include "varlake/table/files/base_checksums.h"
#include "varlake/table/read/slice_reader.h"
#include "varlake/util/parallel.h"
#include "varlake/variant/arrow_type.h"

namespace varlake {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchResult = Result<std::shared_ptr<arrow::RecordBatch>>;

/// What RowGroup::BatchRows() aims for, from which the size of a row follows.
constexpr int64_t kBatchBytes = int64_t{4} << 20;
constexpr int64_t kHeadRows = 4096;

/// A base file with fewer row groups, or with smaller ones, was not cut that way on purpose.
constexpr size_t kFewestKeptRowGroups = 4;
constexpr int64_t kSmallestKeptRowGroup = int64_t{1} << 20;

/// Readers that stopped within a row group, kept so that its next batch need not start over.
class Cursors {
 public:
  struct Cursor {
    const RowGroup* row_group;
    std::shared_ptr<arrow::RecordBatchReader> reader;
    int64_t next_row = 0;
  };

  explicit Cursors(size_t most) : most_(most) {}

  /// The one nearest to `row` that has not passed it, or else one without a reader.
  Cursor Take(const RowGroup* row_group, int64_t row) {
    const std::scoped_lock lock(mutex_);
    auto best = idle_.end();
    for (auto cursor = idle_.begin(); cursor != idle_.end(); ++cursor) {
      if (cursor->row_group != row_group || cursor->next_row > row) continue;
      if (best == idle_.end() || cursor->next_row > best->next_row) best = cursor;
    }
    if (best == idle_.end()) return {row_group};
    Cursor taken = std::move(*best);
    idle_.erase(best);
    return taken;
  }

  void Return(Cursor cursor) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(cursor));
    if (idle_.size() > most_) idle_.pop_front();
  }

 private:
  const size_t most_;
  std::mutex mutex_;
  std::list<Cursor> idle_;
};

/// What the row groups of one call share.
struct Decoding {
  Decoding(const arrow::Schema& table_schema, MetadataForm form, int threads)
      : schema(CarriedColumns(table_schema)), metadata(form), cursors(threads) {
    for (const auto& field : schema->fields()) uses.push_back({.column = {field->name()}});
  }

  std::shared_ptr<arrow::Schema> schema;
  std::vector<ColumnUse> uses;
  MetadataForm metadata;
  Cursors cursors;
};

/// Rebuilding keeps each row's metadata, so the stored dictionary can stand in for the copies.
Result<ArrayPtr> WithStoredMetadata(const ArrayPtr& rebuilt, const ArrayPtr& stored,
                                    const RowSelection& rows) {
  if (stored == nullptr || stored->type_id() != arrow::Type::STRUCT) return rebuilt;
  const ArrayPtr metadata =
      static_cast<const arrow::StructArray&>(*stored).GetFieldByName("metadata");
  static const auto dictionary = arrow::dictionary(arrow::int32(), arrow::binary());
  if (metadata == nullptr || !metadata->type()->Equals(dictionary) || stored->null_count() != 0 ||
      metadata->null_count() != 0 || rebuilt->offset() != 0) {
    return rebuilt;
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr taken, rows.Take(metadata));
  const auto data = rebuilt->data()->Copy();
  data->child_data[0] = taken->data();
  data->type = arrow::struct_({data->type->field(0)->WithType(dictionary), data->type->field(1)});
  return arrow::MakeArray(data);
}

/// The rows of one row group that are carried over.
class LiveRowGroup : public std::enable_shared_from_this<LiveRowGroup> {
 public:
  LiveRowGroup(std::shared_ptr<Decoding> decoding, RowGroupPtr stored,
               std::optional<std::vector<int32_t>> live_rows)
      : decoding_(std::move(decoding)),
        stored_(std::move(stored)),
        live_rows_(std::move(live_rows)),
        batch_rows_(stored_->BatchRows(decoding_->uses)) {}

  /// With the rows that are not carried over.
  int64_t stored_bytes() const { return stored_->num_rows() * RowBytes(); }

  std::vector<RowChunk> Chunks() const {
    const auto self = shared_from_this();
    const auto head = std::make_shared<const Piece>([self] { return self->LoadHead(); });
    std::vector<RowChunk> chunks;
    for (int64_t start = 0; start < stored_->num_rows(); start += batch_rows_) {
      const int64_t rows = CountBefore(start + batch_rows_) - CountBefore(start);
      if (rows == 0) continue;
      chunks.push_back({.rows = rows,
                        .bytes = rows * RowBytes(),
                        .load = [self, start] { return self->Load(start); },
                        .head = head});
    }
    return chunks;
  }

 private:
  int64_t RowBytes() const { return kBatchBytes / batch_rows_; }

  int64_t CountBefore(int64_t row) const {
    if (!live_rows_) return std::min(row, stored_->num_rows());
    return std::ranges::lower_bound(*live_rows_, row) - live_rows_->begin();
  }

  BatchResult Load(int64_t start) const {
    Cursors::Cursor cursor = decoding_->cursors.Take(stored_.get(), start);
    ARROW_ASSIGN_OR_RAISE(auto rows,
                          WithContext(Advance(cursor, start, batch_rows_), stored_->file_name()));
    if (CountBefore(cursor.next_row) < CountBefore(stored_->num_rows())) {
      decoding_->cursors.Return(std::move(cursor));
    }
    return rows;
  }

  BatchResult LoadHead() const {
    const int64_t step = std::min(kHeadRows, batch_rows_);
    const int64_t first = live_rows_ ? live_rows_->front() : 0;
    Cursors::Cursor cursor{stored_.get()};
    return WithContext(Advance(cursor, first - first % step, step), stored_->file_name());
  }

  /// Gives the batch that begins at `start`.
  BatchResult Advance(Cursors::Cursor& cursor, int64_t start, int64_t step) const {
    if (cursor.reader == nullptr) {
      ARROW_ASSIGN_OR_RAISE(cursor.reader, stored_->Read(decoding_->uses, step));
    }
    std::shared_ptr<arrow::RecordBatch> batch;
    for (; cursor.next_row <= start; cursor.next_row += step) {
      ARROW_ASSIGN_OR_RAISE(batch, cursor.reader->Next());
      if (batch == nullptr) return Status::Invalid("a row group ends too early");
    }
    RowSelection rows = RowSelection::All(batch->num_rows(), stored_->first_row() + start);
    if (live_rows_) {
      std::vector<int32_t> live(live_rows_->begin() + CountBefore(start),
                                live_rows_->begin() + CountBefore(start + step));
      for (int32_t& row : live) row -= static_cast<int32_t>(start);
      rows = rows.Narrow(std::move(live));
    }
    return Rebuild(*batch, rows);
  }

  BatchResult Rebuild(const arrow::RecordBatch& batch, const RowSelection& rows) const {
    arrow::FieldVector fields = decoding_->schema->fields();
    arrow::ArrayVector columns;
    for (auto& field : fields) {
      const ArrayPtr stored = batch.GetColumnByName(field->name());
      ARROW_ASSIGN_OR_RAISE(ArrayPtr column, Conform(stored, *field, rows, {}));
      if (decoding_->metadata == MetadataForm::kAsStored && IsVariant(*field)) {
        ARROW_ASSIGN_OR_RAISE(column, WithStoredMetadata(column, stored, rows));
        field = field->WithType(column->type());
      }
      columns.push_back(std::move(column));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.size(),
                                    std::move(columns));
  }

  std::shared_ptr<Decoding> decoding_;
  RowGroupPtr stored_;
  /// Nothing for all.
  std::optional<std::vector<int32_t>> live_rows_;
  int64_t batch_rows_;
};

/// One row group of one slice, on its way to chunks.
struct Part {
  Status Plan(const std::shared_ptr<Decoding>& decoding, const RowSieve& sieve) {
    const RowGroupPtr& stored = reader->row_groups()[row_group];
    ARROW_ASSIGN_OR_RAISE(const std::vector<int32_t>* live, reader->LiveRows(row_group));
    std::optional<std::vector<int32_t>> rows;
    if (live != nullptr) {
      rows = *live;
    } else if (sieve) {
      rows.emplace(stored->num_rows());
      std::iota(rows->begin(), rows->end(), 0);
    }
    if (sieve) ARROW_RETURN_NOT_OK(sieve(slice, *stored, *rows));
    const auto carried = std::make_shared<LiveRowGroup>(decoding, stored, std::move(rows));
    stored_bytes = carried->stored_bytes();
    chunks = carried->Chunks();
    file_name = stored->file_name();
    return Status::OK();
  }

  Status Hold() {
    for (RowChunk& chunk : chunks) {
      ARROW_ASSIGN_OR_RAISE(auto rows, chunk.load());
      chunk = {.rows = chunk.rows, .bytes = chunk.bytes, .in_memory = true, .load = [rows] {
                 return rows;
               }};
    }
    return Status::OK();
  }

  size_t slice = 0;
  std::shared_ptr<SliceReader> reader;
  size_t row_group = 0;
  std::string file_name;
  int64_t stored_bytes = 0;
  std::vector<RowChunk> chunks;
};

Result<std::vector<Part>> OpenParts(const std::shared_ptr<const Snapshot>& table,
                                    const std::vector<const hudi::FileSlice*>& slices,
                                    int threads) {
  const auto meter = std::make_shared<ReadMeter>();
  std::vector<std::shared_ptr<SliceReader>> readers(slices.size());
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(slices), threads, [&](int64_t i, int /*worker*/) {
    return SliceReader::Open(table, *slices[i], meter).Value(&readers[i]);
  }));
  std::vector<Part> parts;
  for (size_t slice = 0; slice < readers.size(); ++slice) {
    for (size_t row_group = 0; row_group < readers[slice]->row_groups().size(); ++row_group) {
      parts.push_back({.slice = slice, .reader = readers[slice], .row_group = row_group});
    }
  }
  return parts;
}

std::vector<StoredRows> BySlice(std::vector<Part> parts,
                                const std::vector<const hudi::FileSlice*>& slices) {
  std::vector<StoredRows> result(slices.size());
  std::vector<size_t> base_row_groups(slices.size());
  std::vector<int64_t> base_bytes(slices.size());
  for (Part& part : parts) {
    StoredRows& rows = result[part.slice];
    for (RowChunk& chunk : part.chunks) {
      rows.rows += chunk.rows;
      rows.chunks.push_back(std::move(chunk));
    }
    const auto& base = slices[part.slice]->base_file;
    if (!base || base->path != part.file_name) continue;
    base_bytes[part.slice] += part.stored_bytes;
    const size_t count = ++base_row_groups[part.slice];
    const int64_t mean = base_bytes[part.slice] / static_cast<int64_t>(count);
    if (count >= kFewestKeptRowGroups) rows.row_group_bytes = std::max(mean, kSmallestKeptRowGroup);
  }
  return result;
}

}  // namespace

std::shared_ptr<arrow::Schema> CarriedColumns(const arrow::Schema& schema) {
  arrow::FieldVector fields = schema.fields();
  std::erase_if(fields, [](const auto& field) {
    return field->name() == hudi::kPartitionPathColumn || field->name() == hudi::kFileNameColumn;
  });
  return arrow::schema(std::move(fields));
}

Result<std::vector<StoredRows>> ReadStoredRows(const std::shared_ptr<const Snapshot>& table,
                                               const std::vector<const hudi::FileSlice*>& slices,
                                               const std::shared_ptr<arrow::Schema>& schema,
                                               const Resources& resources, const RowSieve& sieve,
                                               MetadataForm metadata) {
  const int threads = ThreadCount(resources.threads);
  ARROW_RETURN_NOT_OK(CheckVortexBases(*table, slices, threads));
  const auto decoding = std::make_shared<Decoding>(*schema, metadata, threads);
  ARROW_ASSIGN_OR_RAISE(std::vector<Part> parts, OpenParts(table, slices, threads));
  ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(parts), threads, [&](int64_t i, int /*worker*/) {
    return parts[i].Plan(decoding, sieve);
  }));
  int64_t bytes = 0;
  for (Part& part : parts) {
    part.reader.reset();
    for (const RowChunk& chunk : part.chunks) bytes += chunk.bytes;
  }
  if (bytes <= resources.memory_limit / 8) {
    ARROW_RETURN_NOT_OK(ParallelFor(std::ssize(parts), threads,
                                    [&](int64_t i, int /*worker*/) { return parts[i].Hold(); }));
  }
  return BySlice(std::move(parts), slices);
}

}  // namespace varlake
