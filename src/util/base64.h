#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace varlake {

/// Padded or not.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace varlake
