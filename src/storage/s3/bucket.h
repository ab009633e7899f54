#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "varlake/storage/s3/http.h"
#include "varlake/storage/s3/server_facts.h"
#include "varlake/storage/s3/settings.h"

namespace varlake::s3 {

/// Says whether a change may still be made.
using Permit = std::function<Status()>;

struct Request {
  const char* method = "GET";
  /// Empty for the bucket itself.
  std::string key;
  Fields query;
  Fields headers;
  std::string_view body;
  /// Asked before each attempt. That is after signing, so the server refuses what a long pause has
  /// held up since.
  Permit permit;
  /// Set if an attempt went without a clear answer, and so may have taken effect or yet do so.
  bool* is_in_doubt = nullptr;
};

struct Response : HttpResponse {
  bool ok() const { return status / 100 == 2; }
  bool is_absent() const { return status == 404 && code != "NoSuchBucket"; }
  bool failed_precondition() const { return status == 412; }

  /// S3's name for the error, and its text without any secret.
  std::string code;
  std::string message;
};

/// Signs and sends the requests to one bucket. Thread-safe.
class Bucket {
 public:
  /// `root` is as in "s3://name".
  Bucket(std::string root, Settings settings);

  /// Repeats the request while the server is busy, silent or cut off. Any other answer is a
  /// response, also a refusal.
  Result<Response> Send(const Request& request) const;

  /// Send() for which a refusal is an error too.
  Result<Response> Demand(const Request& request) const;

  /// The request that copies an object within the bucket.
  Request Copying(std::string_view source, std::string target, Permit permit = nullptr) const;

  /// The error for a response that is not ok().
  Status Refusal(const Request& request, const Response& response) const;

  std::string UrlOf(std::string_view key) const;
  const std::string& root() const { return root_; }
  const std::string& name() const { return name_; }
  const Settings& settings() const { return settings_; }
  ServerFacts& server() const { return server_; }

 private:
  Result<Response> Attempt(const Request& request, const std::string& region,
                           ServerTime time) const;
  std::string Endpoint(const std::string& region) const;
  std::string Failure(const Request& request) const;

  const std::string root_;
  const std::string name_;
  const Settings settings_;
  ServerFacts& server_;
};

}  // namespace varlake::s3
