#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "varlake/lazy_encodings.h"
#include "varlake/util/parallel.h"

// A segment is fetched once, however many batches, row groups and threads have rows in it.

namespace varlake::vortex {

/// What one way of reading a layout gave.
struct SharedArray {
  Lazy<LazyArrayPtr> values;
  int64_t stored_bytes = 0;
};

/// Keeps an array from being fetched again.
struct Pin {
  std::shared_ptr<SharedArray> array;
  /// Whether rows further on need it too.
  bool continues = false;
};

/// The arrays of one file that someone has pinned. Thread-safe.
class SharedArrays {
 public:
  std::shared_ptr<SharedArray> Find(const void* layout, std::string way, int64_t stored_bytes);

 private:
  std::mutex mutex_;
  std::map<std::pair<const void*, std::string>, std::weak_ptr<SharedArray>> arrays_;
  size_t size_to_sweep_ = 0;
};

/// Holds a file's latest arrays from the end of one row group to the start of the next.
/// Thread-safe.
class RecentArrays {
 public:
  void Keep(const std::vector<Pin>& pins);

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<SharedArray>> arrays_;
  int64_t bytes_ = 0;
};

}  // namespace varlake::vortex
