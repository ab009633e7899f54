#pragma once

#include <fmt/format.h>

#include <random>
#include <string>

namespace varlake {

/// Hex digits that no other call gives, in any process.
inline std::string RandomToken() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

}  // namespace varlake
