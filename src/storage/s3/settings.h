#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "varlake/storage/s3/credentials.h"
#include "varlake/storage_scope.h"

namespace varlake::s3 {

struct Settings {
  /// What the options leave out comes from the environment. An error never shows a value.
  static Result<Settings> From(const StorageOptions& options);

  /// Without a key, FindCredentials() is asked.
  Credentials credentials;
  bool is_anonymous = false;
  std::string region;
  /// As in "https://host:9000", or empty for Amazon's.
  std::string endpoint;
  /// Whether the bucket goes in front of the endpoint's host, and not into the path.
  bool is_virtual_hosted = false;
  std::string ca_bundle;
  int attempts = 0;
  std::chrono::seconds timeout{};
  std::chrono::seconds lease{};
  bool logs_requests = false;
};

/// Whether a bucket's or region's name is safe to put into an address.
bool IsPlainName(std::string_view name);

}  // namespace varlake::s3
