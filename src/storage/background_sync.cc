#include "varlake/storage/background_sync.h"

#include <system_error>
#include <utility>

#include "varlake/util/parallel.h"

namespace varlake {

void BackgroundSync::Request() {
  const std::scoped_lock lock(mutex_);
  is_requested_ = true;
  if (is_running_) return;
  try {
    thread_ = std::jthread([this] { SyncWhileRequested(); });
    is_running_ = true;
  } catch (const std::system_error&) {
    is_requested_ = false;
  }
}

void BackgroundSync::SyncWhileRequested() {
  std::unique_lock lock(mutex_);
  while (std::exchange(is_requested_, false)) {
    lock.unlock();
    Status status = CatchExceptions([this] { return file_.Sync(); });
    lock.lock();
    error_ &= std::move(status);
  }
  is_running_ = false;
}

Status BackgroundSync::Finish() {
  {
    const std::scoped_lock lock(mutex_);
    is_requested_ = false;
  }
  thread_ = {};
  return error_;
}

}  // namespace varlake
