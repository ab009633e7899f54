#pragma once

#include <cstdint>
#include <string_view>

#include "varlake/util/byte_buffer.h"

namespace varlake {

enum class EscapeOutcome : uint8_t { kExact, kLoneSurrogate, kInvalid };

/// Appends what the text between a JSON string's quotes stands for. Half a surrogate pair, which
/// UTF-8 cannot hold, becomes U+FFFD. (simdjson does that too, but does not tell.)
EscapeOutcome UnescapeJsonString(std::string_view escaped, ByteBuffer& out);

}  // namespace varlake
