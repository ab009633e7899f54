#pragma once

#include <cstdint>
#include <string_view>

namespace varlake {

/// The checksum of a Parquet page, which is also gzip's.
uint32_t Crc32(std::string_view bytes);

}  // namespace varlake
