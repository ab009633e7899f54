#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "varlake/storage/storage.h"

namespace varlake {

/// Lets a storage see the lock that was taken through it, for as long as its taker keeps it.
template <typename Lock>
class HeldLock {
 public:
  std::unique_ptr<FileLock> Hold(std::shared_ptr<Lock> lock) {
    const std::scoped_lock guard(mutex_);
    lock_ = lock;
    return std::make_unique<Owner>(std::move(lock));
  }

  /// Null if there is none.
  std::shared_ptr<Lock> Get() const {
    const std::scoped_lock guard(mutex_);
    return lock_.lock();
  }

 private:
  struct Owner : FileLock {
    explicit Owner(std::shared_ptr<Lock> owned) : lock(std::move(owned)) {}
    std::shared_ptr<Lock> lock;
  };

  mutable std::mutex mutex_;
  std::weak_ptr<Lock> lock_;
};

}  // namespace varlake
