#include "varlake/parquet/parked_column.h"

#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <type_traits>

#include "varlake/parquet/chunk_filter.h"
#include "varlake/parquet/encoded_row_group.h"
#include "varlake/parquet/file_plan.h"
#include "varlake/parquet/reader.h"
#include "varlake/storage/buffer_list.h"
#include "varlake/util/bytes.h"
#include "varlake/util/stopping.h"

namespace varlake {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

// A chunk is stored as this process has it in memory. Transfer() lists its parts once, for an
// Archive that either saves or restores each. The bodies of pages come first, as they are.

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
    (details.AppendValue(values), ...);
  }
  void Text(std::string_view text) {
    Plain(text.size());
    details.Append(text);
  }
  void Bytes(const BufferPtr& bytes) { Plain(parts.emplace_back(*bytes).size()); }
  static bool ok() { return true; }

  std::vector<std::string_view> parts;
  ByteBuffer details;
};

/// Stays within its bytes, whatever they are.
class Restorer {
 public:
  static constexpr bool kRestores = true;

  Restorer(BufferPtr bytes, size_t bodies_size)
      : bytes_(std::move(bytes)),
        bodies_(std::string_view(*bytes_).substr(0, bodies_size)),
        details_(std::string_view(*bytes_).substr(bodies_size)) {}

  template <typename... Values>
  void Plain(Values&... values) {
    const auto restore = [this]<typename Value>(Value& value) {
      const std::string_view bytes = Take(details_, sizeof(Value));
      if (ok_) value = Load<Value>(bytes.begin());
    };
    (restore(values), ...);
  }
  void Text(std::string& text) { text = TakeSized(details_); }
  void Bytes(BufferPtr& bytes) {
    const std::string_view part = TakeSized(bodies_);
    bytes = arrow::SliceBuffer(bytes_, part.data() - bytes_->data_as<char>(), std::ssize(part));
  }
  bool ok() const { return ok_; }
  bool is_done() const { return ok_ && bodies_.empty() && details_.empty(); }

 private:
  std::string_view Take(std::string_view& rest, size_t size) {
    ok_ = ok_ && size <= rest.size();
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::string_view TakeSized(std::string_view& rest) {
    size_t size = 0;
    Plain(size);
    return Take(rest, size);
  }

  BufferPtr bytes_;
  std::string_view bodies_;
  std::string_view details_;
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
  parked->columns_ = row_group.plan;
  parked->file_ = &file;
  parked->rows_ = row_group.rows;
  for (const EncodedChunk& chunk : row_group.columns) ARROW_RETURN_NOT_OK(parked->Save(chunk));
  return parked;
}

Status ParkedColumn::Save(EncodedChunk chunk) {
  Saver saver;
  Transfer(saver, chunk);
  saver.parts.push_back(saver.details.view());
  ARROW_ASSIGN_OR_RAISE(const SpillFile::Extent extent, file_->Write(saver.parts));
  leaves_.push_back({extent, extent.size - saver.details.size()});
  return Status::OK();
}

Result<std::shared_ptr<const ParkedColumn>> ParkedColumn::Filter(
    std::span<const uint8_t> kept) const {
  auto rest = std::make_shared<ParkedColumn>(*this);
  rest->rows_ = std::ranges::count(kept, 1);
  rest->leaves_.clear();
  PagePacker packer;
  for (int leaf = 0; leaf < leaves(); ++leaf) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ColumnEncoder encoder(*columns_->parquet_schema.Column(leaf), packer,
                          columns_->tuning.page_bytes);
    ARROW_ASSIGN_OR_RAISE(EncodedChunk chunk, Load(leaf));
    ARROW_RETURN_NOT_OK(FilterChunk(std::move(chunk), kept, encoder));
    ARROW_ASSIGN_OR_RAISE(chunk, encoder.Finish());
    ARROW_RETURN_NOT_OK(packer.Finish());
    ARROW_RETURN_NOT_OK(rest->Save(std::move(chunk)));
  }
  return rest;
}

Result<EncodedChunk> ParkedColumn::Load(int leaf) const {
  ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, file_->Read(leaves_[leaf].extent));
  Restorer restorer(std::move(bytes), leaves_[leaf].bodies_size);
  EncodedChunk chunk;
  Transfer(restorer, chunk);
  if (restorer.is_done()) return chunk;
  return Status::IOError("a temporary file has changed since it was written");
}

std::unique_ptr<RowEncoder> ParkedColumn::EncodeAround(int index,
                                                       std::unique_ptr<RowEncoder> others) const {
  return std::make_unique<Encoder>(shared_from_this(), index, std::move(others));
}

Result<RowGroupPtr> ParkedColumn::Open(SpillFile& scratch) const {
  EncodedRowGroup alone;
  alone.rows = rows_;
  alone.parked = shared_from_this();
  const auto out = std::make_shared<BufferList>();
  const auto writer = plan_->NewWriter(out);
  ARROW_RETURN_NOT_OK(writer->Append(alone));
  ARROW_RETURN_NOT_OK(writer->Finish());
  std::vector<std::string_view> parts;
  for (const BufferPtr& buffer : out->buffers()) parts.emplace_back(*buffer);
  ARROW_ASSIGN_OR_RAISE(const SpillFile::Extent extent, scratch.Write(parts));
  ARROW_ASSIGN_OR_RAISE(std::string path, scratch.Path());
  ARROW_ASSIGN_OR_RAISE(const ParquetFile file,
                        OpenParquet({LocalStorage(), std::move(path), extent.offset, extent.size},
                                    std::make_shared<ReadMeter>()));
  return file.row_groups.front();
}

}  // namespace varlake
