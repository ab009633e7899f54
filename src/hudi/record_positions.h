#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::hudi {

/// A block's RECORD_POSITIONS header, a portable 64-bit Roaring bitmap in base64: the rows of the
/// base file that the block's records stand for, ascending. There must be `count` of them.
Result<std::vector<int64_t>> DecodeRecordPositions(std::string_view header, int64_t count);

}  // namespace varlake::hudi
