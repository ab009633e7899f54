#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "varlake/shredding/split_group.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

// The Arrow columns that shredding fills. Most are sparse, so they are written by slot: a slot that
// is passed over is NULL, and costs nearly nothing.

namespace varlake {

class SparseValidity {
 public:
  void Reset(int64_t length) {
    bits_.Clear();
    bits_.AppendZeros((length + 7) / 8);
    length_ = length;
    valid_ = 0;
  }
  void Set(int32_t slot) {
    bits_.As<uint8_t>()[slot >> 3] |= 1U << (slot & 7);
    ++valid_;
  }

  /// Slots must ascend.
  void Set(std::span<const int32_t> slots);

  /// Null if every slot is set.
  std::shared_ptr<arrow::Buffer> FinishBitmap() {
    return valid_ == length_ ? nullptr : bits_.Finish();
  }

  /// An array of `type` with this validity in front of `buffers`.
  std::shared_ptr<arrow::ArrayData> Finish(std::shared_ptr<arrow::DataType> type,
                                           arrow::BufferVector buffers);

 private:
  ByteBuffer bits_;
  int64_t length_ = 0;
  int64_t valid_ = 0;
};

/// The offsets of a binary or list column. Slots must come in ascending order.
class SparseOffsets {
 public:
  void Reset(int64_t length) {
    offsets_.Clear();
    offsets_.Extend((length + 1) * sizeof(int32_t));
    next_ = 0;
  }

  /// `slot`, and the empty ones before it, start at `offset`.
  void Start(int64_t slot, size_t offset) {
    int32_t* offsets = offsets_.As<int32_t>().data();
    for (int64_t i = next_; i <= slot; ++i) offsets[i] = static_cast<int32_t>(offset);
    next_ = slot + 1;
  }

  std::shared_ptr<arrow::Buffer> Finish(size_t end) {
    Start(std::ssize(offsets_.As<int32_t>()) - 1, end);
    return offsets_.Finish();
  }

 private:
  ByteBuffer offsets_;
  int64_t next_ = 0;
};

/// `value`, then `typed_value` if there is one.
Result<arrow::ArrayDataVector> ColumnsOf(const SplitGroup& group);

}  // namespace varlake
