#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Picks values out of S3's replies, whose XML has no attributes, nesting of one name, or CDATA.

namespace varlake::s3 {

/// What lies within each element of that name, as it is.
std::vector<std::string_view> XmlElements(std::string_view xml, std::string_view name);

/// The text of the first element of that name, or "".
std::string XmlText(std::string_view xml, std::string_view name);

/// Undoes the `encoding-type=url` of a listing.
std::string DecodeKey(std::string_view key);

/// Nothing unless the text is all digits.
std::optional<int64_t> ParseCount(std::string_view text);

}  // namespace varlake::s3
