#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include "varlake/util/error.h"

namespace varlake::s3 {

/// Headers, by their names in lower case, or the parameters of a query.
using Fields = std::map<std::string, std::string>;

struct HttpRequest {
  const char* method;
  std::string url;
  Fields headers;
  std::string_view body;
  /// For how long no byte may move.
  std::chrono::seconds timeout;
  /// Empty for the system's authorities.
  std::string ca_bundle;
  /// When a kept connection turns out dead, libcurl sends the request again without saying so.
  bool needs_new_connection = false;
};

struct HttpResponse {
  /// "" if there is none.
  std::string Header(const std::string& name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : "";
  }

  /// 0 if no whole reply came. The body then says why.
  int status = 0;
  Fields headers;
  std::string body;
};

/// One attempt, over a connection that the process keeps. An error is one that another attempt
/// would not mend, such as a bad certificate. libcurl is loaded by the first call. Thread-safe.
Result<HttpResponse> SendHttp(const HttpRequest& request);

}  // namespace varlake::s3
