#pragma once

#include <string>
#include <string_view>

// For signing requests. docs/s3.md says why this is not OpenSSL's.

namespace varlake::s3 {

/// Both give 32 bytes.
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view message);

}  // namespace varlake::s3
