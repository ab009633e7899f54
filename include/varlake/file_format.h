#pragma once

#include <cstdint>

namespace varlake {

/// Of base files. No released version of Hudi reads a table whose base files are Vortex.
enum class FileFormat : uint8_t { kParquet, kVortex };

}  // namespace varlake
