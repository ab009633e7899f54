#include "varlake/storage/s3/signature.h"

#include <fmt/format.h>

#include <array>
#include <ctime>

#include "varlake/storage/s3/sha256.h"

namespace varlake::s3 {
namespace {

/// Larger bodies are data files, whose checksums are in their pages and in the commit.
constexpr size_t kLargestSignedBody = size_t{256} << 10;

std::string Encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if ((c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
        kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return encoded;
}

std::string Hex(std::string_view bytes) {
  std::string hex;
  for (const char c : bytes) hex += fmt::format("{:02x}", static_cast<uint8_t>(c));
  return hex;
}

std::string Timestamp(std::chrono::sys_seconds time) {
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &parts)};
}

}  // namespace

std::string EncodePath(std::string_view path) { return Encode(path, "-._~/"); }

std::string EncodeQuery(const Fields& query) {
  std::string encoded;
  for (const auto& [name, value] : query) {
    encoded += fmt::format("{}{}={}", encoded.empty() ? "" : "&", name, Encode(value, "-._~"));
  }
  return encoded;
}

void Signer::Sign(std::string_view path, std::string_view query, HttpRequest& request) const {
  const std::string stamp = Timestamp(time);
  const std::string day = stamp.substr(0, 8);
  const std::string body =
      request.body.size() > kLargestSignedBody ? "UNSIGNED-PAYLOAD" : Hex(Sha256(request.body));
  request.headers["x-amz-date"] = stamp;
  request.headers["x-amz-content-sha256"] = body;
  if (!credentials.token.empty()) request.headers["x-amz-security-token"] = credentials.token;

  std::string lines;
  std::string names;
  for (const auto& [name, value] : request.headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, path, query, lines, names, body);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  std::string signature = "AWS4" + credentials.secret;
  for (const std::string& part : std::initializer_list<std::string>{
           day, region, "s3", "aws4_request",
           fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", stamp, scope, Hex(Sha256(canonical)))}) {
    signature = HmacSha256(signature, part);
  }
  request.headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  credentials.key, scope, names, Hex(signature));
}

}  // namespace varlake::s3
