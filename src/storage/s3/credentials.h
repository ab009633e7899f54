#pragma once

#include <string>

#include "varlake/util/error.h"

namespace varlake::s3 {

/// Never put any part into a message.
struct Credentials {
  bool operator==(const Credentials&) const = default;

  std::string key;
  std::string secret;
  std::string token;
};

/// From the AWS SDK inside Arrow, which knows profiles, SSO and the roles of containers and
/// machines, and renews what expires. The first call starts the SDK. Thread-safe.
Result<Credentials> FindCredentials();

}  // namespace varlake::s3
