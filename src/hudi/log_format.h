#pragma once

#include <cstdint>
#include <string_view>

// A log file is a run of blocks, with big-endian integers:
//
//   magic | i64 size of the rest | i32 format version | i32 type | header map
//         | i64 content size | content | footer map | i64 size of all before this field
//
// A map is an i32 count, then per entry an i32 key, an i32 size and that much text.

namespace varlake::hudi {

inline constexpr std::string_view kLogMagic = "#HUDI#";
inline constexpr int32_t kLogFormatVersion = 1;

// NOLINTBEGIN(performance-enum-size): these are the widths in the file.
enum class BlockType : int32_t {
  kCommand = 0,
  kDelete = 1,
  kAvroData = 3,
  kParquetData = 5,
  kCdc = 6,
};

enum class HeaderKey : int32_t {
  kInstantTime = 0,
  kTargetInstantTime = 1,
  kSchema = 2,
  kCommandType = 3,
  kCompactedBlockTimes = 4,
  kRecordPositions = 5,
  kIsPartial = 7,
  kBaseInstantOfPositions = 8,
};
// NOLINTEND(performance-enum-size)

}  // namespace varlake::hudi
