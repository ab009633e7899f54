#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "varlake/util/bytes.h"

namespace varlake {

/// What a Variant value is. Up to kUuid the numbers are the specification's primitive type ids.
enum class VariantType : uint8_t {
  kNull = 0,
  kTrue = 1,
  kFalse = 2,
  kInt8 = 3,
  kInt16 = 4,
  kInt32 = 5,
  kInt64 = 6,
  kDouble = 7,
  kDecimal4 = 8,
  kDecimal8 = 9,
  kDecimal16 = 10,
  kDate = 11,
  kTimestamp = 12,
  kTimestampNtz = 13,
  kFloat = 14,
  kBinary = 15,
  kString = 16,  ///< Short strings too.
  kTime = 17,
  kTimestampNanos = 18,
  kTimestampNtzNanos = 19,
  kUuid = 20,
  kObject = 21,
  kArray = 22,
};

constexpr bool IsBoolean(VariantType type) {
  return type == VariantType::kTrue || type == VariantType::kFalse;
}
constexpr bool IsInteger(VariantType type) {
  return type >= VariantType::kInt8 && type <= VariantType::kInt64;
}
constexpr bool IsDecimal(VariantType type) {
  return type >= VariantType::kDecimal4 && type <= VariantType::kDecimal16;
}
constexpr bool IsContainer(VariantType type) { return type >= VariantType::kObject; }

/// The two low bits of a value's first byte.
enum class BasicType : uint8_t { kPrimitive = 0, kShortString = 1, kObject = 2, kArray = 3 };

inline constexpr uint8_t kMetadataVersion = 1;
inline constexpr size_t kMaxShortString = 63;
inline constexpr size_t kMaxSmallContainer = 255;
inline constexpr int kMaxDecimalDigits = 38;
inline constexpr std::string_view kEmptyMetadata{"\x01\x00\x00", 3};
inline constexpr std::string_view kNullValue{"\x00", 1};

/// Reads a size, offset or field id of 1 to 4 bytes.
inline uint32_t LoadUnsigned(const char* bytes, int width) {
  switch (width) {
    case 1:
      return Load<uint8_t>(bytes);
    case 2:
      return Load<uint16_t>(bytes);
    case 3:
      return Load<uint16_t>(bytes) | uint32_t{Load<uint8_t>(bytes + 2)} << 16;
    default:
      return Load<uint32_t>(bytes);
  }
}

/// Writes one, and returns the byte after it.
inline char* StoreUnsigned(char* bytes, uint32_t value, int width) {
  bytes[0] = static_cast<char>(value);
  if (width > 1) bytes[1] = static_cast<char>(value >> 8);
  if (width > 2) bytes[2] = static_cast<char>(value >> 16);
  if (width > 3) bytes[3] = static_cast<char>(value >> 24);
  return bytes + width;
}

constexpr int WidthFor(size_t largest) {
  return 1 + int{largest > 0xFF} + int{largest > 0xFFFF} + int{largest > 0xFFFFFF};
}

}  // namespace varlake
