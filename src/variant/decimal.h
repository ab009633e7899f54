#pragma once

#include <array>

#include "varlake/util/bytes.h"
#include "varlake/variant/encoding.h"

namespace varlake {

/// The number unscaled / 10^scale.
struct Decimal {
  Int128 unscaled = 0;
  int scale = 0;
};

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr bool FitsDigits(Int128 value, int digits) {
  return value < kPowersOfTen[digits] && value > -kPowersOfTen[digits];
}

/// At least 1, and 39 for a value beyond every decimal type.
constexpr int CountDigits(Int128 value) {
  int digits = 1;
  while (digits <= kMaxDecimalDigits && !FitsDigits(value, digits)) ++digits;
  return digits;
}

/// The same number with the smallest scale that is not negative.
constexpr Decimal WithoutTrailingZeros(Decimal value) {
  while (value.scale > 0 && value.unscaled % 10 == 0)
    value = {value.unscaled / 10, value.scale - 1};
  return value;
}

}  // namespace varlake
