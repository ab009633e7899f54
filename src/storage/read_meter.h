#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace varlake {

/// Counts what the readers of one scan fetch. Thread-safe.
class ReadMeter {
 public:
  void AddBytes(int64_t bytes) { bytes_ += bytes; }
  int64_t bytes() const { return bytes_; }

  /// With 0 bytes, only says that there is such a column.
  void AddColumn(const std::string& path, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    columns_[path] += bytes;
  }

  std::map<std::string, int64_t> columns() const {
    const std::scoped_lock lock(mutex_);
    return columns_;
  }

 private:
  std::atomic<int64_t> bytes_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, int64_t> columns_;
};

}  // namespace varlake
