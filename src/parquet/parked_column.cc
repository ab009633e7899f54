#include "varlake/parquet/parked_column.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>

#include <type_traits>

#include "varlake/parquet/encoded_row_group.h"
#include "varlake/parquet/reader.h"
#include "varlake/util/bytes.h"

namespace varlake {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

// A chunk is stored as this process has it in memory. Transfer() lists its parts once, for an
// Archive that either saves or restores each.

template <typename Archive>
void Transfer(Archive& archive, parquet::EncodedStatistics& statistics) {
  std::string min = statistics.min();
  std::string max = statistics.max();
  bool is_signed = statistics.is_signed();
  archive.Text(min);
  archive.Text(max);
  // These two also set flags, which the next step puts right.
  if constexpr (Archive::kRestores) statistics.set_min(std::move(min)).set_max(std::move(max));
  archive.Plain(is_signed, statistics.has_min, statistics.has_max, statistics.has_null_count,
                statistics.null_count, statistics.all_null_value, statistics.is_min_value_exact,
                statistics.is_max_value_exact);
  statistics.set_is_signed(is_signed);
}

template <typename Archive>
void Transfer(Archive& archive, PagePacker::Promised& promised) {
  bool exists = promised != nullptr;
  PackedPage page = exists ? *promised : PackedPage();
  archive.Plain(exists);
  if (!exists) return;
  archive.Plain(page.encoding, page.frame.plain_size);
  archive.Text(page.frame.header);
  archive.Bytes(page.frame.body);
  if constexpr (Archive::kRestores) promised = std::make_shared<PackedPage>(std::move(page));
}

template <typename Archive>
void Transfer(Archive& archive, EncodedChunk& chunk) {
  auto pages = static_cast<uint32_t>(chunk.pages.size());
  archive.Plain(chunk.entries, chunk.byte_array_bytes, pages);
  Transfer(archive, chunk.statistics);
  Transfer(archive, chunk.dictionary);
  for (uint32_t i = 0; i < pages && archive.ok(); ++i) {
    EncodedChunk::DataPage& page = Archive::kRestores ? chunk.pages.emplace_back() : chunk.pages[i];
    archive.Plain(page.first_row);
    Transfer(archive, page.statistics);
    Transfer(archive, page.packed);
  }
}

struct Saver {
  static constexpr bool kRestores = false;

  template <typename... Values>
  void Plain(const Values&... values) {
    static_assert((std::is_trivially_copyable_v<Values> && ...));
    (out.AppendValue(values), ...);
  }
  void Text(std::string_view text) {
    Plain(text.size());
    out.Append(text);
  }
  void Bytes(const BufferPtr& bytes) { Text(std::string_view(*bytes)); }
  static bool ok() { return true; }

  ByteBuffer out;
};

/// Stays within its bytes, whatever they are.
class Restorer {
 public:
  static constexpr bool kRestores = true;

  explicit Restorer(BufferPtr bytes) : bytes_(std::move(bytes)), rest_(*bytes_) {}

  template <typename... Values>
  void Plain(Values&... values) {
    const auto restore = [this]<typename Value>(Value& value) {
      const std::string_view bytes = Take(sizeof(Value));
      if (ok_) value = Load<Value>(bytes.begin());
    };
    (restore(values), ...);
  }
  void Text(std::string& text) { text = TakeSized(); }
  void Bytes(BufferPtr& bytes) {
    const std::string_view part = TakeSized();
    bytes = arrow::SliceBuffer(bytes_, part.data() - bytes_->data_as<char>(), std::ssize(part));
  }
  bool ok() const { return ok_; }
  bool is_done() const { return ok_ && rest_.empty(); }

 private:
  std::string_view Take(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view TakeSized() {
    size_t size = 0;
    Plain(size);
    return Take(size);
  }

  BufferPtr bytes_;
  std::string_view rest_;
  bool ok_ = true;
};

int CountLeaves(std::span<const std::shared_ptr<arrow::Field>> fields) {
  int leaves = 0;
  for (const auto& field : fields) leaves += std::max(1, CountLeaves(field->type()->fields()));
  return leaves;
}

}  // namespace

class ParkedColumn::Encoder final : public RowEncoder {
 public:
  Encoder(std::shared_ptr<const ParkedColumn> parked, int index, std::unique_ptr<RowEncoder> others)
      : parked_(std::move(parked)), index_(index), others_(std::move(others)) {}

  Status Append(const arrow::RecordBatch& batch) override {
    leaves_before_ = CountLeaves(std::span(batch.schema()->fields()).first(index_));
    ARROW_ASSIGN_OR_RAISE(const auto rest, batch.RemoveColumn(index_));
    return others_->Append(*rest);
  }

  Result<std::shared_ptr<const EncodedRows>> Finish() override {
    ARROW_ASSIGN_OR_RAISE(const auto rest, others_->Finish());
    auto whole = std::make_shared<EncodedRowGroup>(static_cast<const EncodedRowGroup&>(*rest));
    if (whole->rows != parked_->rows_) {
      return Status::Invalid("a column of ", parked_->rows_, " rows cannot join ", whole->rows);
    }
    whole->parked = parked_;
    whole->before_parked = leaves_before_;
    return whole;
  }

 private:
  std::shared_ptr<const ParkedColumn> parked_;
  int index_;
  std::unique_ptr<RowEncoder> others_;
  int leaves_before_ = 0;
};

Result<std::shared_ptr<const ParkedColumn>> ParkedColumn::Park(
    std::shared_ptr<const PlannedFile> plan, const EncodedRows& encoded, SpillFile& file) {
  const auto& row_group = static_cast<const EncodedRowGroup&>(encoded);
  auto parked = std::make_shared<ParkedColumn>();
  parked->plan_ = std::move(plan);
  parked->file_ = &file;
  parked->rows_ = row_group.rows;
  Saver saver;
  for (EncodedChunk chunk : row_group.columns) {
    saver.out.Clear();
    Transfer(saver, chunk);
    const std::string_view bytes = saver.out.view();
    ARROW_ASSIGN_OR_RAISE(parked->extents_.emplace_back(), file.Write({&bytes, 1}));
  }
  return parked;
}

Result<EncodedChunk> ParkedColumn::Load(int leaf) const {
  ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, file_->Read(extents_[leaf]));
  Restorer restorer(std::move(bytes));
  EncodedChunk chunk;
  Transfer(restorer, chunk);
  if (restorer.is_done()) return chunk;
  return Status::IOError("a temporary file has changed since it was written");
}

std::unique_ptr<RowEncoder> ParkedColumn::EncodeAround(int index,
                                                       std::unique_ptr<RowEncoder> others) const {
  return std::make_unique<Encoder>(shared_from_this(), index, std::move(others));
}

Result<RowGroupPtr> ParkedColumn::Open() const {
  EncodedRowGroup alone;
  alone.rows = rows_;
  alone.parked = shared_from_this();
  int64_t size = 0;
  for (const SpillFile::Extent extent : extents_) size += extent.size;
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create(size));
  const auto writer = plan_->NewWriter(out);
  ARROW_RETURN_NOT_OK(writer->Append(alone));
  ARROW_RETURN_NOT_OK(writer->Finish());
  ARROW_ASSIGN_OR_RAISE(const BufferPtr content, out->Finish());
  ARROW_ASSIGN_OR_RAISE(
      const ParquetFile file,
      OpenParquet({.path = "a temporary file", .length = content->size(), .content = content},
                  std::make_shared<ReadMeter>()));
  return file.row_groups.front();
}

}  // namespace varlake
