#pragma once

#include <cstdint>
#include <string_view>

#include "varlake/util/byte_buffer.h"

namespace varlake {

enum class NumberOutcome : uint8_t { kExact, kRounded, kInvalid };

/// What a number with an exponent, or written with over 38 digits, becomes.
enum class LongNumbers : uint8_t {
  kDouble,   ///< As in Spark.
  kDecimal,  ///< Where a double would print other digits, and a decimal has room for it.
};

/// Appends the Variant for a JSON number token, working from its digits so that none is lost.
NumberOutcome WriteJsonNumber(ByteBuffer& out, std::string_view token,
                              LongNumbers long_numbers = LongNumbers::kDouble);

}  // namespace varlake
