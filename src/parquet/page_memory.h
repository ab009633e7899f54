#pragma once

#include <arrow/memory_pool.h>

#include <cstdint>

#include "varlake/util/error.h"

namespace varlake {

/// Bounds the pages that the reader of one row group holds at once, as their sizes are claims and
/// a few bytes can expand to gigabytes. It must outlive those pages.
class PageMemory : public arrow::ProxyMemoryPool {
 public:
  /// For a file of any size: room for the largest document, however well it compresses.
  static constexpr int64_t kLeastLimit = int64_t{512} << 20;

  explicit PageMemory(int64_t file_bytes);

  /// Counts memory that comes from elsewhere, and is held for as long as this lasts.
  Status Count(int64_t bytes);

  using ProxyMemoryPool::Allocate;
  using ProxyMemoryPool::Reallocate;
  Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override;
  Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment, uint8_t** ptr) override;

 private:
  Status CheckRoom(int64_t bytes) const;

  int64_t limit_;
  int64_t counted_ = 0;
};

}  // namespace varlake
