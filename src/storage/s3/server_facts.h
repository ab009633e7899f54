#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "varlake/storage/s3/http.h"

namespace varlake::s3 {

using ServerTime = std::chrono::sys_time<std::chrono::milliseconds>;

/// Time since boot. Nobody can set it, and unlike the steady clock it runs on in suspension.
std::chrono::milliseconds Uptime();

/// The server's clock when it replied, rounded down to a second.
std::optional<ServerTime> DateOf(const HttpResponse& response);

/// What this process has learnt about a bucket from its replies. Thread-safe.
class ServerFacts {
 public:
  /// Lives as long as the process.
  static ServerFacts& Of(const std::string& endpoint, const std::string& bucket);

  /// `sent` is the request's Uptime().
  void Learn(const HttpResponse& response, std::chrono::milliseconds sent);

  /// The server's clock, so that ours may be wrong or jump. It lags by a second at most.
  ServerTime Now() const;

  std::string RegionOr(const std::string& assumed) const;

  std::atomic<bool> has_conditional_writes = false;

 private:
  mutable std::mutex mutex_;
  std::string region_;
  std::optional<ServerTime> time_at_boot_;
};

}  // namespace varlake::s3
