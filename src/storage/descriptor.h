#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "varlake/util/error.h"

namespace varlake {

/// "cannot ACTION PATH: reason", from errno.
Status ErrnoError(std::string_view action, std::string_view path);

/// Owns a POSIX file descriptor. Retries interrupted and short transfers.
class Descriptor {
 public:
  static Result<Descriptor> Open(const std::string& path, int flags);

  Descriptor(int number, std::string path) : number_(number), path_(std::move(path)) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)), path_(std::move(other.path_)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(path_, other.path_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  const std::string& path() const { return path_; }

  /// Both give fewer than `size` bytes only at the end of the file.
  Result<int64_t> Read(void* out, int64_t size) const;
  Result<int64_t> ReadAt(int64_t offset, void* out, int64_t size) const;

  Status WriteAt(int64_t offset, std::string_view bytes) const;
  Status Sync() const;
  Status Close();

 private:
  int number_;
  std::string path_;
};

}  // namespace varlake
