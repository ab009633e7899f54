#include "varlake/parquet/page_memory.h"

namespace varlake {
namespace {

/// Some writers put a whole column into one page.
constexpr int64_t kPerByteOfFile = 32;

}  // namespace

PageMemory::PageMemory(int64_t file_bytes)
    : ProxyMemoryPool(arrow::default_memory_pool()),
      limit_(kLeastLimit + kPerByteOfFile * file_bytes) {}

Status PageMemory::Count(int64_t bytes) {
  ARROW_RETURN_NOT_OK(CheckRoom(bytes));
  counted_ += bytes;
  return Status::OK();
}

Status PageMemory::Allocate(int64_t size, int64_t alignment, uint8_t** out) {
  ARROW_RETURN_NOT_OK(CheckRoom(size));
  return ProxyMemoryPool::Allocate(size, alignment, out);
}

Status PageMemory::Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                              uint8_t** ptr) {
  ARROW_RETURN_NOT_OK(CheckRoom(new_size - old_size));
  return ProxyMemoryPool::Reallocate(old_size, new_size, alignment, ptr);
}

Status PageMemory::CheckRoom(int64_t bytes) const {
  if (bytes <= limit_ - counted_ - bytes_allocated()) return Status::OK();
  return Status::CapacityError("its pages claim to expand beyond the limit of ", limit_ >> 20,
                               " MiB for a file of this size; write it with smaller pages");
}

}  // namespace varlake
