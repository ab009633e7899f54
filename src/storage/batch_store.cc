#include "varlake/storage/batch_store.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/compression.h>
#include <unistd.h>

#include <array>
#include <span>

#include "varlake/util/byte_buffer.h"

namespace varlake {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

/// A copy of the arrays' structure, with each buffer replaced in a fixed order.
template <typename Replace>
arrow::ArrayDataVector WithBuffers(const arrow::ArrayDataVector& arrays, Replace& replace) {
  arrow::ArrayDataVector copies;
  for (const auto& array : arrays) {
    const auto& copy = copies.emplace_back(array->Copy());
    for (BufferPtr& buffer : copy->buffers) {
      if (buffer != nullptr) buffer = replace(*buffer);
    }
    copy->child_data = WithBuffers(array->child_data, replace);
    if (array->dictionary != nullptr)
      copy->dictionary = WithBuffers({array->dictionary}, replace)[0];
  }
  return copies;
}

int64_t Padded(int64_t size) { return arrow::bit_util::RoundUpToMultipleOf64(size); }

/// Compressing takes two more copies.
constexpr int64_t kLargestCompressed = int64_t{16} << 20;

/// Null if Arrow was built without it. Its one-shot calls keep no state.
arrow::util::Codec* Lz4() {
  static const auto codec = arrow::util::Codec::Create(arrow::Compression::LZ4).ValueOr(nullptr);
  return codec.get();
}

Result<BufferPtr> Compress(std::span<const std::string_view> parts, int64_t size) {
  ByteBuffer plain;
  plain.Reserve(size);
  for (const std::string_view part : parts) plain.Append(part);
  const auto* bytes = reinterpret_cast<const uint8_t*>(plain.data());
  ARROW_ASSIGN_OR_RAISE(const BufferPtr out,
                        arrow::AllocateBuffer(Lz4()->MaxCompressedLen(size, bytes)));
  ARROW_ASSIGN_OR_RAISE(size, Lz4()->Compress(size, bytes, out->size(), out->mutable_data()));
  return arrow::SliceBuffer(out, 0, size);
}

Result<BufferPtr> Decompress(const arrow::Buffer& compressed, int64_t size) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr plain, arrow::AllocateBuffer(size));
  ARROW_ASSIGN_OR_RAISE(const int64_t found, Lz4()->Decompress(compressed.size(), compressed.data(),
                                                               size, plain->mutable_data()));
  if (found != size) return Status::IOError("a temporary file has changed since it was written");
  return plain;
}

}  // namespace

int64_t BatchStore::CachedBytes() {
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) / 8;
}

Result<SpillableBatch> BatchStore::Put(const arrow::RecordBatch& batch) {
  static constexpr std::array<char, 64> kPadding{};
  SpillableBatch stored;
  stored.schema_ = batch.schema();
  stored.rows_ = batch.num_rows();

  std::vector<std::string_view> parts;
  auto stand_in = [&](const arrow::Buffer& buffer) {
    parts.emplace_back(buffer);
    parts.emplace_back(kPadding.data(), Padded(buffer.size()) - buffer.size());
    stored.bytes_ += Padded(buffer.size());
    return std::make_shared<arrow::Buffer>(nullptr, buffer.size());
  };
  stored.columns_ = WithBuffers(batch.column_data(), stand_in);

  const int64_t left = memory_left_ -= stored.bytes();
  if (left >= 0) {
    stored.columns_ = batch.column_data();
    return stored;
  }
  BufferPtr compressed;
  if (-left > plain_budget_ && stored.bytes() <= kLargestCompressed && Lz4() != nullptr) {
    ARROW_ASSIGN_OR_RAISE(compressed, Compress(parts, stored.bytes()));
    if (compressed->size() < stored.bytes()) parts = {std::string_view(*compressed)};
  }
  stored.file_ = &files_[spilled_++ % files_.size()];
  ARROW_ASSIGN_OR_RAISE(stored.extent_, stored.file_->Write(parts));
  return stored;
}

Result<std::shared_ptr<arrow::RecordBatch>> SpillableBatch::Load() const {
  if (in_memory()) return arrow::RecordBatch::Make(schema_, rows_, columns_);
  ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, file_->Read(extent_));
  if (bytes->size() != bytes_) ARROW_RETURN_NOT_OK(Decompress(*bytes, bytes_).Value(&bytes));
  int64_t end = 0;
  auto next_slice = [&](const arrow::Buffer& stand_in) {
    return arrow::SliceBuffer(bytes, std::exchange(end, end + Padded(stand_in.size())),
                              stand_in.size());
  };
  return arrow::RecordBatch::Make(schema_, rows_, WithBuffers(columns_, next_slice));
}

}  // namespace varlake
