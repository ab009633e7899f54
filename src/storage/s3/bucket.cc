#include "varlake/storage/s3/bucket.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "varlake/storage/s3/backoff.h"
#include "varlake/storage/s3/replies.h"
#include "varlake/storage/s3/signature.h"
#include "varlake/util/not_found.h"

namespace varlake::s3 {
namespace {

namespace chrono = std::chrono;

/// A server may quote the request in its complaint.
std::string WithoutSecrets(std::string text, const Credentials& credentials) {
  for (const std::string& secret : {credentials.secret, credentials.token, credentials.key}) {
    for (size_t at = text.find(secret); !secret.empty() && at != std::string::npos;
         at = text.find(secret, at + 3)) {
      text.replace(at, secret.size(), "***");
    }
  }
  return text;
}

/// A copy and the end of an upload say 200 before they know, and then send a result or an error.
bool LacksResult(const Request& request, std::string_view body) {
  if (request.headers.contains("x-amz-copy-source")) {
    return body.find("</CopyObjectResult>") == std::string_view::npos;
  }
  return request.method == std::string_view("POST") && request.query.contains("uploadId") &&
         body.find("</CompleteMultipartUploadResult>") == std::string_view::npos;
}

Response Interpret(const Request& request, HttpResponse http, const Credentials& credentials) {
  Response response{std::move(http)};
  if (response.ok() && LacksResult(request, response.body)) response.status = 500;
  if (response.status == 0) {
    response.message = response.body;
  } else if (!response.ok()) {
    constexpr size_t kLongest = 300;
    const auto text_of = [&](const char* name) {
      return WithoutSecrets(XmlText(response.body, name), credentials).substr(0, kLongest);
    };
    response.code = text_of("Code");
    response.message = text_of("Message");
  }
  return response;
}

bool IsUnclear(const Response& response) {
  return response.status == 0 || (response.status >= 500 && response.status != 501);
}

bool IsBusy(const Response& response) {
  return response.status == 408 || response.status == 429 || response.code == "RequestTimeout" ||
         response.code == "ConditionalRequestConflict" || response.code == "OperationAborted";
}

void Log(const Request& request, std::string_view url, int status, chrono::milliseconds taken) {
  const auto range = request.headers.find("range");
  const std::string detail =
      range != request.headers.end() ? range->second : EncodeQuery(request.query);
  const std::string line = fmt::format("s3 request: {} {} {}{}{} in {} ms\n", request.method, url,
                                       detail, detail.empty() ? "" : " ", status, taken.count());
  std::fputs(line.c_str(), stderr);
}

}  // namespace

Bucket::Bucket(std::string root, Settings settings)
    : root_(std::move(root)),
      name_(root_.substr(root_.rfind('/') + 1)),
      settings_(std::move(settings)),
      server_(ServerFacts::Of(settings_.endpoint, name_)) {}

std::string Bucket::UrlOf(std::string_view key) const { return fmt::format("{}/{}", root_, key); }

std::string Bucket::Endpoint(const std::string& region) const {
  if (!settings_.endpoint.empty()) return settings_.endpoint;
  return fmt::format("https://s3.{}.amazonaws.com{}", region,
                     region.starts_with("cn-") ? ".cn" : "");
}

Result<Response> Bucket::Attempt(const Request& request, const std::string& region,
                                 ServerTime time) const {
  // Amazon's certificates do not cover a name with dots.
  const bool is_in_host = settings_.endpoint.empty()
                              ? name_.find_first_of("._") == std::string::npos
                              : settings_.is_virtual_hosted;
  std::string origin = Endpoint(region);
  const size_t host_start = origin.find("//") + 2;
  if (is_in_host) origin.insert(host_start, name_ + ".");
  const std::string path = (is_in_host ? "/" : "/" + name_ + "/") + EncodePath(request.key);
  const std::string query = EncodeQuery(request.query);
  HttpRequest http{.method = request.method,
                   .url = origin + path + (query.empty() ? "" : "?") + query,
                   .headers = request.headers,
                   .body = request.body,
                   .timeout = settings_.timeout,
                   .ca_bundle = settings_.ca_bundle,
                   .needs_new_connection = request.is_in_doubt != nullptr};
  http.headers["host"] = origin.substr(host_start);

  Signer signer{settings_.credentials, region, chrono::floor<chrono::seconds>(time)};
  if (!settings_.is_anonymous) {
    if (signer.credentials.key.empty()) {
      ARROW_ASSIGN_OR_RAISE(signer.credentials, FindCredentials());
    }
    signer.Sign(path, query, http);
  }
  if (request.permit) ARROW_RETURN_NOT_OK(request.permit());
  const chrono::milliseconds start = Uptime();
  Result<HttpResponse> reply = SendHttp(http);
  if (!reply.ok()) {
    if (request.is_in_doubt != nullptr) *request.is_in_doubt = true;
    return WithContext(reply.status(), origin);
  }
  if (settings_.logs_requests) {
    Log(request, UrlOf(EncodePath(request.key)), reply->status, Uptime() - start);
  }
  server_.Learn(*reply, start);
  return Interpret(request, *std::move(reply), signer.credentials);
}

Result<Response> Bucket::Send(const Request& request) const {
  constexpr chrono::minutes kHarmlessSkew(5);
  Backoff backoff(chrono::seconds(5));
  for (int attempt = 1;;) {
    const std::string region = server_.RegionOr(settings_.region);
    const ServerTime time = server_.Now();
    const chrono::milliseconds start = Uptime();
    ARROW_ASSIGN_OR_RAISE(Response response,
                          WithContext(Attempt(request, region, time), Failure(request)));
    const bool was_missigned =
        (response.status == 301 || response.status == 400 || response.status == 403) &&
        (server_.RegionOr(region) != region || Uptime() - start > kHarmlessSkew ||
         chrono::abs(server_.Now() - time) > kHarmlessSkew);
    if (!was_missigned && !IsUnclear(response) && !IsBusy(response)) return response;
    if (IsUnclear(response) && request.is_in_doubt != nullptr) *request.is_in_doubt = true;
    if (attempt++ >= std::max(settings_.attempts, was_missigned ? 3 : 0)) {
      const Status refusal = Refusal(request, response);
      return refusal.WithMessage(refusal.message(), " (", attempt - 1, " attempts at ",
                                 Endpoint(region), ")");
    }
    if (!was_missigned) ARROW_RETURN_NOT_OK(backoff.Wait());
  }
}

Result<Response> Bucket::Demand(const Request& request) const {
  ARROW_ASSIGN_OR_RAISE(Response response, Send(request));
  if (!response.ok()) return Refusal(request, response);
  return response;
}

Request Bucket::Copying(std::string_view source, std::string target, Permit permit) const {
  return {.method = "PUT",
          .key = std::move(target),
          .headers = {{"x-amz-copy-source", EncodePath(fmt::format("/{}/{}", name_, source))}},
          .permit = std::move(permit)};
}

std::string Bucket::Failure(const Request& request) const {
  const std::string_view method = request.method;
  if (const auto prefix = request.query.find("prefix"); prefix != request.query.end()) {
    return "cannot list " + UrlOf(prefix->second);
  }
  const char* action = method == "DELETE"                    ? "remove"
                       : method == "PUT" || method == "POST" ? "write"
                                                             : "read";
  return fmt::format("cannot {} {}", action, UrlOf(request.key));
}

Status Bucket::Refusal(const Request& request, const Response& response) const {
  const std::string failure = Failure(request);
  if (response.status == 0) return Status::IOError(failure, ": ", response.message);
  if (response.code == "NoSuchBucket") return NotFound(failure, ": no such bucket");
  if (response.is_absent() && response.code != "NoSuchUpload") {
    return NotFound(failure, ": no such file");
  }
  return Status::IOError(failure, ": HTTP ", response.status, response.code.empty() ? "" : " ",
                         response.code, response.message.empty() ? "" : ": ", response.message,
                         response.status == 403 ? "; check the credentials and their rights" : "");
}

}  // namespace varlake::s3
