#pragma once

#include <cstdint>
#include <string_view>

#include "varlake/util/byte_buffer.h"

namespace varlake {

enum class NumberOutcome : uint8_t { kExact, kRounded, kInvalid };

/// Appends the Variant for a JSON number token, working from its digits so that none is lost.
NumberOutcome WriteJsonNumber(ByteBuffer& out, std::string_view token);

}  // namespace varlake
