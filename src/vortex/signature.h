#pragma once

#include <string_view>

namespace varlake::vortex {

inline constexpr std::string_view kMagic = "VTXF";

/// Whether a file that begins with `start` claims to be a Vortex file.
bool HasSignature(std::string_view start);

}  // namespace varlake::vortex
