#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::vortex {

/// The numbers are those in a file.
enum class PType : uint8_t { kU8, kU16, kU32, kU64, kI8, kI16, kI32, kI64, kF16, kF32, kF64 };

Result<PType> PTypeFromNumber(uint64_t number);

constexpr bool IsUnsigned(PType type) { return type <= PType::kU64; }
constexpr bool IsInteger(PType type) { return type <= PType::kI64; }
constexpr int ByteWidth(PType type) {
  const int number = static_cast<int>(type);
  return IsInteger(type) ? 1 << (number % 4) : 2 << (number - 8);
}
constexpr PType UnsignedOf(PType integer) {
  return static_cast<PType>(static_cast<int>(integer) % 4);
}

const std::shared_ptr<arrow::DataType>& ArrowType(PType type);

/// Vortex's logical type. Unlike Arrow's, it says whether a value may be null.
struct DType {
  /// The numbers are those in a file.
  enum class Kind : uint8_t {
    kNull = 1,
    kBool,
    kPrimitive,
    kDecimal,
    kUtf8,
    kBinary,
    kStruct,
    kList,
    kExtension,
    kFixedSizeList,
    kVariant,
    kMap = 13,
  };

  static DType Primitive(PType ptype, bool nullable = false) {
    return {.kind = Kind::kPrimitive, .nullable = nullable, .ptype = ptype};
  }
  /// For the kinds that have no parameters.
  static DType Of(Kind kind, bool nullable = false) { return {.kind = kind, .nullable = nullable}; }

  DType WithNullable(bool is_nullable) const;

  /// What is under any extensions.
  const DType& storage() const { return kind == Kind::kExtension ? children[0].storage() : *this; }

  bool operator==(const DType&) const = default;

  Kind kind = Kind::kNull;
  /// An extension's is its storage's.
  bool nullable = true;
  PType ptype = PType::kU8;
  int precision = 0;
  int scale = 0;
  int32_t list_size = 0;
  bool keys_sorted = false;
  /// A struct's fields, a list's element, a map's key and value, or an extension's storage.
  std::vector<DType> children;
  /// Of a struct's fields.
  std::vector<std::string> names;
  std::string extension_id;
  std::string extension_metadata;
};

/// Checks one level of a type from a file, whose children have been checked.
Status CheckDType(const DType& type);

/// Whether this is one of date, time, timestamp, UUID and JSON.
bool IsKnownExtension(const DType& type);

/// For a type that has been checked. Variants are unshredded; JSON, and an extension that is not
/// known, have the type of their storage.
std::shared_ptr<arrow::Field> ArrowField(std::string name, const DType& type);
std::shared_ptr<arrow::DataType> ArrowType(const DType& type);

/// Large, view, dictionary and fixed-size forms become the plain one. A field that is marked as a
/// Variant becomes one, whatever its storage. Fails for what Vortex lacks, such as a duration.
Result<DType> DTypeFromArrow(const arrow::Field& field);

/// The struct that is not nullable and has the schema's fields.
Result<DType> DTypeFromArrow(const arrow::Schema& schema);

}  // namespace varlake::vortex
