#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "varlake/util/byte_buffer.h"
#include "varlake/variant/decimal.h"
#include "varlake/variant/encoding.h"

// Appends encoded values to a buffer. A container is written members first; finishing it then
// slides its header in front of them. Nothing here knows the names behind field ids.

namespace varlake {

constexpr uint8_t PrimitiveHeader(VariantType type) { return static_cast<uint8_t>(type) << 2; }

inline void WriteNull(ByteBuffer& out) { out.AppendByte(PrimitiveHeader(VariantType::kNull)); }

inline void WriteBoolean(ByteBuffer& out, bool value) {
  out.AppendByte(PrimitiveHeader(value ? VariantType::kTrue : VariantType::kFalse));
}

/// Any primitive whose payload is one number: `T` must have the width that `type` stores.
template <typename T>
void WriteFixed(ByteBuffer& out, VariantType type, T value) {
  char* bytes = out.Extend(1 + sizeof(T));
  Store(bytes, PrimitiveHeader(type));
  Store(bytes + 1, value);
}

/// As the narrowest integer type that holds it.
inline void WriteInteger(ByteBuffer& out, int64_t value) {
  if (value == static_cast<int8_t>(value)) {
    WriteFixed(out, VariantType::kInt8, static_cast<int8_t>(value));
  } else if (value == static_cast<int16_t>(value)) {
    WriteFixed(out, VariantType::kInt16, static_cast<int16_t>(value));
  } else if (value == static_cast<int32_t>(value)) {
    WriteFixed(out, VariantType::kInt32, static_cast<int32_t>(value));
  } else {
    WriteFixed(out, VariantType::kInt64, value);
  }
}

/// As `type`, which must be a decimal type wide enough.
void WriteDecimal(ByteBuffer& out, VariantType type, Decimal value);

/// As the narrowest type whose precision covers both its digits and its scale, as Spark requires.
void WriteDecimal(ByteBuffer& out, Decimal value);

inline void WriteString(ByteBuffer& out, std::string_view text) {
  if (text.size() <= kMaxShortString) {
    out.AppendByte(text.size() << 2 | static_cast<uint8_t>(BasicType::kShortString));
  } else {
    WriteFixed(out, VariantType::kString, static_cast<uint32_t>(text.size()));
  }
  out.Append(text);
}

inline void WriteBinary(ByteBuffer& out, std::string_view bytes) {
  WriteFixed(out, VariantType::kBinary, static_cast<uint32_t>(bytes.size()));
  out.Append(bytes);
}

inline void WriteUuid(ByteBuffer& out, std::string_view sixteen_bytes) {
  out.AppendByte(PrimitiveHeader(VariantType::kUuid));
  out.Append(sixteen_bytes);
}

struct ContainerMember {
  uint32_t field_id;  ///< Unused in arrays.
  uint32_t offset;    ///< From the container's first member.
};

/// Makes an object of the values from `start` to the end. `fields` are in the order of their names.
void FinishObject(ByteBuffer& out, size_t start, std::span<const ContainerMember> fields);

/// Makes an array of the values from `start` to the end.
void FinishArray(ByteBuffer& out, size_t start, std::span<const ContainerMember> elements);

}  // namespace varlake
