#include "varlake/ingest/row_cutter.h"

#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>

#include "varlake/ingest/ipc_limit.h"
#include "varlake/ingest/typed_rows.h"
#include "varlake/parquet/reader.h"
#include "varlake/storage/spill_file.h"

namespace varlake {
namespace {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

class RowCutter : public Cutter {
 public:
  RowCutter(ReaderPtr batches, const Input& input, size_t chunk_bytes)
      : batches_(std::move(batches)), chunk_bytes_(chunk_bytes), next_row_(input.start.offset) {
    cursor_.offset = input.start.offset;
    arrow::FieldVector fields = batches_->schema()->fields();
    const bool are_documents = AreBareDocuments(*batches_->schema());
    for (const auto& [name, value] : input.constants) {
      if (are_documents || batches_->schema()->GetFieldIndex(name) >= 0) continue;
      fields.push_back(arrow::field(name, value->type));
      constants_.emplace_back(name, value);
    }
    columns_ = arrow::schema(fields);
  }

  std::shared_ptr<arrow::Schema> columns() const override { return columns_; }

  Result<bool> Next(InputChunk& chunk, std::optional<int64_t> most_documents,
                    Deadline deadline) override {
    while (batch_ == nullptr || next_row_ >= batch_->num_rows()) {
      // A live source lets the time be checked by giving empty batches while it has no rows.
      const bool was_idle = batch_ != nullptr && batch_->num_rows() == 0;
      if (was_idle && std::chrono::steady_clock::now() >= deadline) return false;
      if (batch_ != nullptr) next_row_ -= batch_->num_rows();
      ARROW_ASSIGN_OR_RAISE(batch_, batches_->Next());
      if (batch_ == nullptr) {
        at_end_ = cursor_.finished = true;
        return false;
      }
      // A slice would count all of its parent.
      const int64_t bytes =
          arrow::util::ReferencedBufferSize(*batch_).ValueOr(arrow::util::TotalBufferSize(*batch_));
      const int64_t row_bytes = kLeastRowBytes + bytes / std::max<int64_t>(1, batch_->num_rows());
      chunk_rows_ = 1 + static_cast<int64_t>(chunk_bytes_) / row_bytes;
    }
    chunk.start = cursor_;
    chunk.text.Clear();
    chunk.rows =
        batch_->Slice(next_row_, std::min(chunk_rows_, most_documents.value_or(INT64_MAX)));
    for (const auto& [name, value] : constants_) {
      ARROW_ASSIGN_OR_RAISE(const auto column,
                            arrow::MakeArrayFromScalar(*value, chunk.rows->num_rows()));
      ARROW_ASSIGN_OR_RAISE(chunk.rows,
                            chunk.rows->AddColumn(chunk.rows->num_columns(), name, column));
    }
    next_row_ += chunk.rows->num_rows();
    cursor_.offset += chunk.rows->num_rows();
    return true;
  }

  Status Peek(InputChunk& chunk, int64_t /*least*/, int64_t most, Deadline deadline) override {
    ARROW_ASSIGN_OR_RAISE(const bool filled, Next(chunk, most, deadline));
    if (!filled) return Status::OK();
    next_row_ -= chunk.rows->num_rows();
    cursor_ = chunk.start;
    return Status::OK();
  }

 private:
  /// What a row takes once staged, however little it takes here.
  static constexpr int64_t kLeastRowBytes = 32;

  ReaderPtr batches_;
  std::vector<std::pair<std::string, std::shared_ptr<arrow::Scalar>>> constants_;
  std::shared_ptr<arrow::Schema> columns_;
  size_t chunk_bytes_;
  BatchPtr batch_;
  int64_t next_row_;
  int64_t chunk_rows_ = 0;
};

class SourceAsStream : public arrow::io::InputStream {
 public:
  explicit SourceAsStream(ByteSourcePtr source) : source_(std::move(source)) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    int64_t done = 0;
    while (done < size && source_->is_open()) {
      ARROW_ASSIGN_OR_RAISE(const size_t count, source_->Read(static_cast<char*>(out) + done,
                                                              size - done, Deadline::max()));
      done += static_cast<int64_t>(count);
    }
    if (source_->state() == ByteSource::State::kCutShort) {
      return Status::IOError("Truncated compressed stream");
    }
    position_ += done;
    return done;
  }
  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    // The size is a claim of the input's, so memory is taken only as the bytes come.
    constexpr int64_t kLargestFirstRead = int64_t{64} << 20;
    if (size < 0) return Status::Invalid("a message has a negative length");
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::ResizableBuffer> bytes,
                          arrow::AllocateResizableBuffer(0));
    int64_t done = 0;
    while (done < size && done == bytes->size()) {
      ARROW_RETURN_NOT_OK(bytes->Resize(std::min(size, std::max(kLargestFirstRead, 4 * done))));
      ARROW_ASSIGN_OR_RAISE(const int64_t count,
                            Read(bytes->size() - done, bytes->mutable_data() + done));
      done += count;
    }
    return arrow::SliceBuffer(bytes, 0, done);
  }
  Result<int64_t> Tell() const override { return position_; }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  ByteSourcePtr source_;
  int64_t position_ = 0;
};

/// A footer is read first, so what cannot seek is copied to a file without a name.
Result<std::shared_ptr<SpillFile>> Spool(arrow::io::InputStream& stream) {
  auto file = std::make_shared<SpillFile>();
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, stream.Read(int64_t{1} << 20));
    if (bytes->size() == 0) return file;
    ARROW_RETURN_NOT_OK(file->Write(std::array{std::string_view(*bytes)}));
  }
}

/// A reader whose batches `next` gives.
template <typename Next>
Result<ReaderPtr> ReaderOf(std::shared_ptr<arrow::Schema> schema, Next next) {
  return arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(std::move(next)),
                                                    std::move(schema));
}

/// Offsets in a file are claims, which Arrow's reader does not check.
Result<BatchPtr> Validated(Result<BatchPtr> batch) {
  if (batch.ok() && *batch != nullptr) ARROW_RETURN_NOT_OK((*batch)->ValidateFull());
  return batch;
}

Result<ReaderPtr> ReadParquet(const FileRange& range, std::shared_ptr<ReadMeter> meter,
                              const std::shared_ptr<SpillFile>& spool) {
  ARROW_ASSIGN_OR_RAISE(const ParquetFile file, OpenParquet(range, std::move(meter)));
  std::vector<ColumnUse> uses;
  for (const auto& field : file.schema->fields()) uses.push_back({.column = {field->name()}});
  return ReaderOf(
      file.schema,
      [file, uses, spool, next = size_t{0}, rows = ReaderPtr()]() mutable -> Result<BatchPtr> {
        while (true) {
          ARROW_ASSIGN_OR_RAISE(BatchPtr batch, rows != nullptr ? rows->Next() : BatchPtr());
          if (batch != nullptr || next == file.row_groups.size()) return batch;
          const RowGroup& row_group = *file.row_groups[next++];
          ARROW_ASSIGN_OR_RAISE(rows, row_group.Read(uses, row_group.BatchRows(uses)));
        }
      });
}

Result<ReaderPtr> ReadArrowFile(const std::shared_ptr<arrow::io::RandomAccessFile>& bytes,
                                const std::shared_ptr<SpillFile>& spool) {
  StartIpcBatch();
  ARROW_ASSIGN_OR_RAISE(const auto file,
                        arrow::ipc::RecordBatchFileReader::Open(bytes, LimitedIpcOptions()));
  return ReaderOf(file->schema(), [file, spool, next = 0]() mutable {
    StartIpcBatch();
    return next == file->num_record_batches() ? BatchPtr()
                                              : Validated(file->ReadRecordBatch(next++));
  });
}

}  // namespace

std::unique_ptr<Cutter> CutRows(ReaderPtr batches, const Input& input, size_t chunk_bytes) {
  return std::make_unique<RowCutter>(std::move(batches), input, chunk_bytes);
}

Result<ReaderPtr> OpenRows(Content content, ByteSourcePtr source, const std::string& file,
                           bool is_decompressed, std::shared_ptr<ReadMeter> meter) {
  std::shared_ptr<arrow::io::InputStream> stream =
      std::make_shared<SourceAsStream>(std::move(source));
  if (content == Content::kArrowStream) {
    if (is_decompressed) stream = WithLimitedBatches(std::move(stream));
    StartIpcBatch();
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          arrow::ipc::RecordBatchStreamReader::Open(stream, LimitedIpcOptions()));
    return ReaderOf(rows->schema(), [rows] {
      StartIpcBatch();
      return Validated(rows->Next());
    });
  }
  FileRange range{.path = file};
  std::shared_ptr<SpillFile> spool;
  if (file.empty()) {
    ARROW_ASSIGN_OR_RAISE(spool, Spool(*stream));
    ARROW_ASSIGN_OR_RAISE(range.path, spool->Path());
  }
  ARROW_ASSIGN_OR_RAISE(range.storage, StorageFor(range.path));
  ARROW_ASSIGN_OR_RAISE(const auto entry, range.storage->Stat(range.path));
  range.length = entry ? entry->size : 0;
  if (content == Content::kParquet) return ReadParquet(range, std::move(meter), spool);
  ARROW_ASSIGN_OR_RAISE(const auto bytes, range.Open(std::move(meter)));
  return ReadArrowFile(is_decompressed ? WithLimitedBatches(bytes) : bytes, spool);
}

}  // namespace varlake
