#include "varlake/storage/batch_store.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>

#include <array>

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

}  // namespace

Result<SpillableBatch> BatchStore::Put(const arrow::RecordBatch& batch) {
  static constexpr std::array<char, 64> kPadding{};
  SpillableBatch stored;
  stored.schema_ = batch.schema();
  stored.rows_ = batch.num_rows();

  std::vector<std::string_view> parts;
  auto stand_in = [&](const arrow::Buffer& buffer) {
    parts.emplace_back(buffer);
    parts.emplace_back(kPadding.data(), Padded(buffer.size()) - buffer.size());
    stored.extent_.size += Padded(buffer.size());
    return std::make_shared<arrow::Buffer>(nullptr, buffer.size());
  };
  stored.columns_ = WithBuffers(batch.column_data(), stand_in);

  if (memory_left_.fetch_sub(stored.bytes()) >= stored.bytes()) {
    stored.columns_ = batch.column_data();
    return stored;
  }
  stored.file_ = &files_[spilled_++ % files_.size()];
  ARROW_ASSIGN_OR_RAISE(stored.extent_, stored.file_->Write(parts));
  return stored;
}

Result<std::shared_ptr<arrow::RecordBatch>> SpillableBatch::Load() const {
  if (in_memory()) return arrow::RecordBatch::Make(schema_, rows_, columns_);
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, file_->Read(extent_));
  int64_t end = 0;
  auto next_slice = [&](const arrow::Buffer& stand_in) {
    return arrow::SliceBuffer(bytes, std::exchange(end, end + Padded(stand_in.size())),
                              stand_in.size());
  };
  return arrow::RecordBatch::Make(schema_, rows_, WithBuffers(columns_, next_slice));
}

}  // namespace varlake
