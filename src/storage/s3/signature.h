#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "varlake/storage/s3/credentials.h"
#include "varlake/storage/s3/http.h"

namespace varlake::s3 {

/// Both in the one spelling that a signature allows. A path keeps its slashes.
std::string EncodePath(std::string_view path);
std::string EncodeQuery(const Fields& query);

struct Signer {
  /// Adds AWS Signature Version 4 to the headers, which must have the host. `path` and `query` are
  /// encoded.
  void Sign(std::string_view path, std::string_view query, HttpRequest& request) const;

  Credentials credentials;
  std::string region;
  std::chrono::sys_seconds time;
};

}  // namespace varlake::s3
