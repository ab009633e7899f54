#pragma once

#include <memory>
#include <string>
#include <thread>

#include "varlake/storage/descriptor.h"
#include "varlake/storage/storage.h"

namespace varlake {

/// An flock, which the kernel frees when its holder dies, and under it the lock file of Hudi's
/// FileSystemBasedLockProvider. No Varlake process can take it from a live holder, but Java can.
class DiskLock {
 public:
  /// Files in folder() with such a name are removed by the next holder.
  static constexpr std::string_view kDraftSuffix = ".draft";

  static Result<std::shared_ptr<DiskLock>> Take(const LockPaths& paths);

  DiskLock(Descriptor flocked, Descriptor file, std::string path, std::string owner);
  ~DiskLock();

  /// Fails, as IsOvertaken(), if the lock file is no longer this holder's.
  Status Confirm() const;

  std::string folder() const;

 private:
  const Descriptor flocked_;
  const Descriptor file_;
  const std::string path_;
  const std::string owner_;
  std::jthread keeper_;
};

}  // namespace varlake
