#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "varlake/storage/s3/bucket.h"

namespace varlake::s3 {

/// The lock of Hudi's StorageBasedLockProvider: an object that says who holds it until when, and is
/// only ever written on the condition that it has not changed. Its times are the server's.
///
/// A holder can be paused just after any check. So it commits by copying a draft, and whoever takes
/// the lease over first removes all drafts. Thread-safe.
class Lease {
 public:
  /// Waits for it. Fails on a store that ignores or refuses conditions.
  static Result<std::shared_ptr<Lease>> Take(std::shared_ptr<const Bucket> bucket, std::string key);

  Lease(std::shared_ptr<const Bucket> bucket, std::string key);
  ~Lease();

  /// Fails, as IsOvertaken(), if the lease is lost. Makes a request only if it may have run out.
  Status Check();

  /// Check() that always asks the server.
  Status Renew();

  std::string NewDraftKey() const;

  /// Lets it run out instead of releasing it, so that the next holder looks for drafts.
  void Abandon() { is_held_ = false; }

 private:
  Status Acquire();
  Status CheckConditionalWrites();
  Result<bool> Write(bool releases);
  Status NoConditionalWrites() const;
  std::string DraftPrefix() const;

  const std::shared_ptr<const Bucket> bucket_;
  const std::string key_;
  const std::string owner_;
  std::atomic<bool> is_held_ = false;
  /// As Uptime().
  std::atomic<std::chrono::milliseconds> safe_until_{};

  std::mutex mutex_;
  /// Of the version that the next write replaces. Empty if there is none.
  std::string etag_;
  std::string content_;
  std::jthread keeper_;
};

}  // namespace varlake::s3
