#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "varlake/storage/s3/bucket.h"
#include "varlake/storage/s3/drafts.h"

namespace varlake::s3 {

/// The lock of Hudi's StorageBasedLockProvider: an object that says who holds it until when, and is
/// only ever written on the condition that it has not changed. Its times are the server's.
///
/// A holder can be paused just after any check, and a request can take effect long after it was
/// given up. So a commit is decided by a write of the lease that names its draft. Copying that
/// into place is then up to the holder, or else to the next one. Thread-safe.
class Lease {
 public:
  /// Waits for it. Fails on a store that ignores or refuses conditions.
  static Result<std::shared_ptr<Lease>> Take(std::shared_ptr<const Bucket> bucket, std::string key);

  Lease(std::shared_ptr<const Bucket> bucket, std::string key);
  ~Lease();

  /// Fails, as IsOvertaken(), if the lease is lost. Makes a request only if it may have run out.
  Status Check();

  /// Makes an object in the lease's `.hoodie` folder, as Storage::PublishIfLocked() does.
  Status Commit(const std::string& key, std::string_view content);

 private:
  Status Acquire();
  Status CheckConditionalWrites();
  Status Renew();
  Status Decide(std::string commit, bool& is_in_doubt);
  Result<bool> Write(bool releases, bool* is_in_doubt = nullptr);
  void Release();
  Status Lost() const;
  Status NoConditionalWrites() const;

  const std::shared_ptr<const Bucket> bucket_;
  const std::string key_;
  const std::string owner_;
  const Drafts drafts_;
  std::atomic<bool> is_held_ = false;
  /// As Uptime().
  std::atomic<std::chrono::milliseconds> safe_until_{};

  std::mutex mutex_;
  /// Of the version that the next write replaces. Empty if there is none.
  std::string etag_;
  std::string content_;
  /// Drafts::Add()'s name for a commit that is decided, and may not be in place yet.
  std::string decided_;
  std::jthread keeper_;
};

}  // namespace varlake::s3
