#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "varlake/variant/converted.h"
#include "varlake/variant/decimal.h"

// Reads numbers from text, as Spark's casts do. Spaces around the number are ignored.

namespace varlake {

/// An optional sign and digits. `1.0` and `1e2` are not integers.
std::optional<int64_t> ParseInteger(std::string_view text);

/// For float and double. Java's syntax (`1.`, `.5e3`, `1d`, `0x1p3`), and `inf`, `infinity` and
/// `nan` in any case. It counts as exact unless it overflows to infinity or underflows to zero.
template <typename Float>
Conversion<Float> ParseFloating(std::string_view text);

/// The unscaled value at `scale`, rounded half up, if that has at most `precision` digits.
Conversion<Int128> ParseDecimal(std::string_view text, int precision, int scale);

}  // namespace varlake
