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
  KeyBuckets(int64_t expected_versions, int workers, int64_t memory_budget);

  int64_t size() const { return bucket_count_; }

  /// Threads may add at once if each has its own `worker`.
  Status Add(int worker, uint64_t key_hash, const KeyVersion& version);

  /// Calls `visit` for each key of a bucket, with its versions by ascending origin. Threads may
  /// visit different buckets at once, after all adding is done.
  Status VisitKeys(int64_t bucket, const std::function<void(std::span<const KeyVersion>)>& visit);

 private:
  struct Part {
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
