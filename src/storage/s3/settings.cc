#include "varlake/storage/s3/settings.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <optional>

namespace varlake::s3 {
namespace {

using Names = std::initializer_list<const char*>;

std::string Lower(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// Takes options by any of their names, and remembers the first mistake.
class SettingsReader {
 public:
  explicit SettingsReader(const StorageOptions& options) {
    for (const auto& [given, value] : options) {
      const std::string name = Lower(given);
      left_[name.starts_with("aws_") ? name.substr(4) : name] = value;
    }
  }

  std::optional<std::string> Option(Names names) {
    std::optional<std::string> value;
    for (const char* name : names) {
      if (auto entry = left_.extract(name)) value = std::move(entry.mapped());
    }
    return value;
  }

  static std::string Variable(Names names) {
    for (const char* name : names) {
      const char* value = std::getenv(name);
      if (value != nullptr && *value != '\0') return value;
    }
    return "";
  }

  std::string Text(Names options, Names variables) {
    return Option(options).value_or(Variable(variables));
  }

  bool Flag(Names options, Names variables) {
    const std::string text = Lower(Text(options, variables));
    const bool is_set = text == "true" || text == "1";
    Require(is_set || text.empty() || text == "false" || text == "0", options, "true or false");
    return is_set;
  }

  int Number(Names options, Names variables, int usual) {
    constexpr int kLargest = 86'400;
    const std::string text = Text(options, variables);
    if (text.empty()) return usual;
    int number = 0;
    const char* end = text.data() + text.size();
    Require(
        std::from_chars(text.data(), end, number).ptr == end && number > 0 && number <= kLargest,
        options, "a whole number from 1 to 86400");
    return number;
  }

  void Require(bool holds, Names options, std::string_view wanted) {
    if (!holds) error_ &= UsageError("the S3 setting ", *options.begin(), " must be ", wanted);
  }

  Status Finish() const {
    if (left_.empty()) return error_;
    return UsageError("there is no storage option ", Quoted(left_.begin()->first));
  }

 private:
  StorageOptions left_;
  Status error_;
};

/// A key from one source must not meet a secret or token from another.
Credentials ReadCredentials(SettingsReader& from) {
  Credentials given{.key = from.Option({"access_key_id", "key"}).value_or(""),
                    .secret = from.Option({"secret_access_key", "secret"}).value_or(""),
                    .token = from.Option({"session_token", "token"}).value_or("")};
  if (given == Credentials()) {
    given = {.key = SettingsReader::Variable({"AWS_ACCESS_KEY_ID"}),
             .secret = SettingsReader::Variable({"AWS_SECRET_ACCESS_KEY"}),
             .token = SettingsReader::Variable({"AWS_SESSION_TOKEN"})};
  }
  from.Require(given == Credentials() || (!given.key.empty() && !given.secret.empty()),
               {"access_key_id"}, "given together with secret_access_key");
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
  from.Require(std::ranges::none_of(given.key + given.secret + given.token, is_control),
               {"access_key_id"}, "free of line breaks, and so must its secret and token");
  return given;
}

bool IsEndpoint(std::string_view url) {
  if (!url.starts_with("http://") && !url.starts_with("https://")) return false;
  const std::string_view host = url.substr(url.find("//") + 2);
  return !host.empty() && std::ranges::all_of(host, [](char c) {
    return c == ':' || c == '[' || c == ']' || IsPlainName({&c, 1});
  });
}

}  // namespace

bool IsPlainName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) || c == '-' || c == '.' || c == '_';
  });
}

Result<Settings> Settings::From(const StorageOptions& options) {
  SettingsReader from(options);
  Settings settings{
      .credentials = ReadCredentials(from),
      .is_anonymous = from.Flag({"skip_signature", "anon"}, {"AWS_SKIP_SIGNATURE"}),
      .region = from.Text({"region", "default_region"}, {"AWS_REGION", "AWS_DEFAULT_REGION"}),
      .endpoint =
          from.Text({"endpoint_url", "endpoint"}, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
      .is_virtual_hosted =
          from.Flag({"virtual_hosted_style_request"}, {"AWS_VIRTUAL_HOSTED_STYLE_REQUEST"}),
      .ca_bundle = from.Text({"ca_bundle"}, {"AWS_CA_BUNDLE"}),
      .attempts = from.Number({"max_attempts"}, {"AWS_MAX_ATTEMPTS"}, 10),
      .timeout = std::chrono::seconds(from.Number({"timeout"}, {"VARLAKE_S3_TIMEOUT"}, 30)),
      .lease = std::chrono::seconds(from.Number({"lock_lease"}, {"VARLAKE_S3_LOCK_LEASE"}, 30)),
      .logs_requests = from.Flag({"log_requests"}, {"VARLAKE_S3_LOG_REQUESTS"})};
  // Other libraries need this beside an http:// endpoint, and one mapping should serve them all.
  from.Option({"allow_http"});
  if (settings.region.empty()) settings.region = "us-east-1";
  from.Require(IsPlainName(settings.region), {"region"}, "a name such as eu-west-1");
  if (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  from.Require(settings.endpoint.empty() || IsEndpoint(settings.endpoint), {"endpoint_url"},
               "http:// or https://, a host and perhaps a port");
  ARROW_RETURN_NOT_OK(from.Finish());
  return settings;
}

}  // namespace varlake::s3
