#pragma once

#include <mutex>
#include <thread>

#include "varlake/storage/descriptor.h"
#include "varlake/util/error.h"

namespace varlake {

/// Syncs a file on another thread while it is still being written. A disk with a write cache, as
/// most virtual ones are, otherwise leaves all the slow part for the last sync. Not thread-safe.
class BackgroundSync {
 public:
  /// The file must stay open until Finish() or the destructor, which both wait.
  explicit BackgroundSync(const Descriptor& file) : file_(file) {}

  /// Of all that is written so far. Does nothing if no thread can be started.
  void Request();

  /// Gives the first error of any sync. A later sync would not report it again.
  Status Finish();

 private:
  void SyncWhileRequested();

  const Descriptor& file_;
  std::mutex mutex_;
  bool is_requested_ = false;
  bool is_running_ = false;
  Status error_;
  std::jthread thread_;
};

}  // namespace varlake
