#include "varlake/util/byte_buffer.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <bit>
#include <new>

namespace varlake {
namespace {

class OwningBuffer : public arrow::Buffer {
 public:
  explicit OwningBuffer(ByteBuffer bytes) : Buffer(bytes.view()), bytes_(std::move(bytes)) {}

 private:
  ByteBuffer bytes_;
};

/// The allocator sets aside megabytes for each distinct size up to this, and for each thread.
constexpr size_t kLargestPooled = size_t{512} << 10;

size_t RoundedCapacity(size_t wanted) {
  constexpr size_t kAlignment = 64;
  if (wanted <= kLargestPooled) return std::bit_ceil(std::max(wanted, kAlignment));
  return (wanted + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

ByteBuffer::~ByteBuffer() {
  if (data_ == nullptr) return;
  arrow::default_memory_pool()->Free(reinterpret_cast<uint8_t*>(data_),
                                     static_cast<int64_t>(capacity_));
}

void ByteBuffer::Grow(size_t extra) {
  ByteBuffer grown;
  grown.capacity_ = RoundedCapacity(std::max(size_ + extra, capacity_ * 2));
  uint8_t* memory = nullptr;
  if (!arrow::default_memory_pool()
           ->Allocate(static_cast<int64_t>(grown.capacity_), &memory)
           .ok()) {
    throw std::bad_alloc();
  }
  grown.data_ = reinterpret_cast<char*>(memory);
  grown.size_ = size_;
  if (size_ != 0) std::memcpy(grown.data_, data_, size_);
  Swap(grown);
}

std::shared_ptr<arrow::Buffer> ByteBuffer::Finish() {
  if (data_ == nullptr) Grow(1);  // Arrow expects an address even for no bytes.
  return std::make_shared<OwningBuffer>(std::move(*this));
}

}  // namespace varlake
