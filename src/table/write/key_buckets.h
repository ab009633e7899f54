#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/storage/spill_file.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake {

/// One version of a key.
struct KeyVersion {
  /// A row of the input, or if negative, what the caller makes of it.
  int64_t origin;
  std::string_view key;
  std::string_view ordering;
};

/// Brings the versions of each key together, in buckets by hash that fit the processor's cache.
/// What exceeds the memory budget waits on disk.
class KeyBuckets {
 public:
  struct Contents {
    /// In no order. They point into `buffers`.
    std::vector<KeyVersion> versions;
    arrow::BufferVector buffers;
  };

  /// Which of `count` equal ranges a hash is in. Only its high half counts, since the table within
  /// a bucket uses the low one.
  static int64_t BucketOf(uint64_t key_hash, int64_t count) {
    return static_cast<int64_t>(((key_hash >> 32) * count) >> 32);
  }

  KeyBuckets(int64_t expected_versions, int workers, int64_t memory_budget);

  int64_t size() const { return bucket_count_; }

  /// Threads may add at once if each has its own `worker`.
  Status Add(int worker, uint64_t key_hash, const KeyVersion& version);

  /// Once for a bucket. Threads may take different buckets at once, after all adding is done.
  Result<Contents> Take(int64_t bucket);

  /// Takes a bucket, and calls `visit` for each key with its versions by ascending origin.
  Status VisitKeys(int64_t bucket, const std::function<void(std::span<const KeyVersion>)>& visit);

 private:
  struct Part {
    /// Full blocks, then the one being filled.
    arrow::BufferVector blocks;
    ByteBuffer pending;
    std::vector<SpillFile::Extent> spilled;
  };
  struct alignas(64) Worker {
    std::vector<Part> buckets;
    int64_t pending_bytes = 0;
  };

  Status Spill(Worker& worker);

  int64_t bucket_count_;
  int64_t budget_per_worker_;
  std::vector<Worker> workers_;
  SpillFile file_;
};

}  // namespace varlake
