#include "varlake/vortex/dtype.h"

#include <arrow/extension/uuid.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>

#include "varlake/util/bytes.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/utf8.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr std::string_view kDate = "vortex.date";
constexpr std::string_view kTime = "vortex.time";
constexpr std::string_view kTimestamp = "vortex.timestamp";
constexpr std::string_view kUuid = "vortex.uuid";
constexpr std::string_view kJson = "vortex.json";

/// By their numbers in an extension's metadata, where days come next.
constexpr std::array kUnits = {arrow::TimeUnit::NANO, arrow::TimeUnit::MICRO,
                               arrow::TimeUnit::MILLI, arrow::TimeUnit::SECOND};
constexpr uint8_t kMilliseconds = 2;
constexpr uint8_t kDays = 4;

DType UuidStorage(bool nullable) {
  return {.kind = Kind::kFixedSizeList,
          .nullable = nullable,
          .list_size = 16,
          .children = {DType::Primitive(PType::kU8)}};
}

/// Null unless the extension is known, and its metadata and storage agree.
TypePtr ExtensionType(const DType& type) {
  const DType& storage = type.children[0];
  const std::string& id = type.extension_id;
  const std::string_view metadata = type.extension_metadata;
  if (id == kJson) return storage.kind == Kind::kUtf8 ? arrow::utf8() : nullptr;
  if (id == kUuid)
    return storage == UuidStorage(type.nullable) ? arrow::extension::uuid() : nullptr;
  if (metadata.empty() || storage.kind != Kind::kPrimitive) return nullptr;

  const auto unit = static_cast<uint8_t>(metadata[0]);
  const bool is_32 = storage.ptype == PType::kI32;
  const bool is_64 = storage.ptype == PType::kI64;
  if (id == kDate && unit == kDays && is_32) return arrow::date32();
  if (id == kDate && unit == kMilliseconds && is_64) return arrow::date64();
  if (unit >= kUnits.size()) return nullptr;
  if (id == kTime && unit >= kMilliseconds && is_32) return arrow::time32(kUnits[unit]);
  if (id == kTime && unit < kMilliseconds && is_64) return arrow::time64(kUnits[unit]);
  if (id != kTimestamp || !is_64 || metadata.size() < 3) return nullptr;
  const size_t zone_bytes = Load<uint16_t>(&metadata[1]);
  const std::string_view zone = metadata.substr(3, zone_bytes);
  if (zone.size() != zone_bytes || !IsValidUtf8(zone)) return nullptr;
  return arrow::timestamp(kUnits[unit], std::string(zone));
}

DType Extension(std::string_view id, DType storage, std::string metadata) {
  return {.kind = Kind::kExtension,
          .nullable = storage.nullable,
          .children = {std::move(storage)},
          .extension_id = std::string(id),
          .extension_metadata = std::move(metadata)};
}

std::string UnitByte(arrow::TimeUnit::type unit) {
  return {static_cast<char>(std::ranges::find(kUnits, unit) - kUnits.begin())};
}

DType TemporalFromArrow(const arrow::DataType& type, bool nullable) {
  const DType storage =
      DType::Primitive(type.bit_width() == 32 ? PType::kI32 : PType::kI64, nullable);
  if (type.id() == arrow::Type::DATE32) return Extension(kDate, storage, {kDays});
  if (type.id() == arrow::Type::DATE64) return Extension(kDate, storage, {kMilliseconds});
  if (type.id() != arrow::Type::TIMESTAMP) {
    return Extension(kTime, storage, UnitByte(static_cast<const arrow::TimeType&>(type).unit()));
  }
  const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
  std::string metadata = UnitByte(timestamp.unit());
  metadata += BytesOf(static_cast<uint16_t>(timestamp.timezone().size()));
  return Extension(kTimestamp, storage, metadata + timestamp.timezone());
}

Result<DType> WithChildren(DType type, const arrow::FieldVector& fields) {
  for (const auto& field : fields) {
    ARROW_ASSIGN_OR_RAISE(type.children.emplace_back(), DTypeFromArrow(*field));
    if (type.kind == Kind::kStruct) type.names.push_back(field->name());
  }
  return type;
}

Result<DType> NestedFromArrow(const arrow::DataType& type, bool nullable) {
  if (type.id() == arrow::Type::STRUCT) {
    return WithChildren(DType::Of(Kind::kStruct, nullable), type.fields());
  }
  DType nested = DType::Of(Kind::kList, nullable);
  if (type.id() == arrow::Type::MAP) {
    nested.kind = Kind::kMap;
    nested.keys_sorted = static_cast<const arrow::MapType&>(type).keys_sorted();
    return WithChildren(nested, type.field(0)->type()->fields());
  }
  if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
    nested.kind = Kind::kFixedSizeList;
    nested.list_size = static_cast<const arrow::FixedSizeListType&>(type).list_size();
  }
  return WithChildren(nested, type.fields());
}

}  // namespace

Result<PType> PTypeFromNumber(uint64_t number) {
  if (number > static_cast<uint64_t>(PType::kF64)) {
    return Status::Invalid("unknown primitive type ", number);
  }
  return static_cast<PType>(number);
}

const TypePtr& ArrowType(PType type) {
  static const std::array types = {arrow::uint8(),   arrow::uint16(), arrow::uint32(),
                                   arrow::uint64(),  arrow::int8(),   arrow::int16(),
                                   arrow::int32(),   arrow::int64(),  arrow::float16(),
                                   arrow::float32(), arrow::float64()};
  return types[static_cast<int>(type)];
}

DType DType::WithNullable(bool is_nullable) const {
  DType type = *this;
  type.nullable = is_nullable || kind == Kind::kNull;
  if (kind == Kind::kExtension) type.children[0] = children[0].WithNullable(is_nullable);
  return type;
}

bool IsKnownExtension(const DType& type) {
  constexpr std::array kKnown = {kDate, kTime, kTimestamp, kUuid, kJson};
  return std::ranges::find(kKnown, type.extension_id) != kKnown.end();
}

Status CheckDType(const DType& type) {
  if (type.kind == Kind::kStruct && type.names.size() != type.children.size()) {
    return Status::Invalid("a struct has ", type.names.size(), " names for ", type.children.size(),
                           " fields");
  }
  if (!std::ranges::all_of(type.names, IsValidUtf8)) {
    return Status::Invalid("a field's name is not UTF-8");
  }
  if (type.kind == Kind::kDecimal &&
      (type.precision < 1 || type.precision > arrow::Decimal256Type::kMaxPrecision ||
       type.scale > type.precision || type.scale < INT8_MIN)) {
    return Status::Invalid("there is no decimal(", type.precision, ", ", type.scale, ")");
  }
  if (type.list_size < 0) return Status::Invalid("a fixed-size list is too long");
  if (type.kind == Kind::kMap && type.children[0].nullable) {
    return Status::Invalid("a map has nullable keys");
  }
  if (IsKnownExtension(type) && ExtensionType(type) == nullptr) {
    return Status::Invalid("the metadata or storage of a ", type.extension_id, " is wrong");
  }
  return Status::OK();
}

TypePtr ArrowType(const DType& type) {
  switch (type.kind) {
    case Kind::kNull:
      return arrow::null();
    case Kind::kBool:
      return arrow::boolean();
    case Kind::kPrimitive:
      return ArrowType(type.ptype);
    case Kind::kDecimal:
      return type.precision <= arrow::Decimal128Type::kMaxPrecision
                 ? arrow::decimal128(type.precision, type.scale)
                 : arrow::decimal256(type.precision, type.scale);
    case Kind::kUtf8:
      return arrow::utf8();
    case Kind::kBinary:
      return arrow::binary();
    case Kind::kList:
      return arrow::list(ArrowField("item", type.children[0]));
    case Kind::kFixedSizeList:
      return arrow::fixed_size_list(ArrowField("item", type.children[0]), type.list_size);
    case Kind::kMap:
      return arrow::map(ArrowType(type.children[0]), ArrowField("value", type.children[1]),
                        type.keys_sorted);
    case Kind::kVariant:
      return UnshreddedType();
    case Kind::kExtension:
      return IsKnownExtension(type) ? ExtensionType(type) : ArrowType(type.children[0]);
    case Kind::kStruct:
      break;
  }
  arrow::FieldVector fields;
  for (size_t i = 0; i < type.children.size(); ++i) {
    fields.push_back(ArrowField(type.names[i], type.children[i]));
  }
  return arrow::struct_(fields);
}

std::shared_ptr<arrow::Field> ArrowField(std::string name, const DType& type) {
  if (type.kind == Kind::kVariant)
    return VariantField(std::move(name))->WithNullable(type.nullable);
  return arrow::field(std::move(name), ArrowType(type), type.nullable);
}

Result<DType> DTypeFromArrow(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  const bool nullable = field.nullable();
  const arrow::Type::type id = type.id();
  if (IsVariant(field)) return DType::Of(Kind::kVariant, nullable);
  for (int number = 0; number <= static_cast<int>(PType::kF64); ++number) {
    const auto ptype = static_cast<PType>(number);
    if (ArrowType(ptype)->id() == id) return DType::Primitive(ptype, nullable);
  }
  if (id == arrow::Type::NA) return DType{};
  if (id == arrow::Type::BOOL) return DType::Of(Kind::kBool, nullable);
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) {
    return DType::Of(Kind::kUtf8, nullable);
  }
  if (arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW ||
      id == arrow::Type::FIXED_SIZE_BINARY) {
    return DType::Of(Kind::kBinary, nullable);
  }
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    DType result = DType::Of(Kind::kDecimal, nullable);
    result.precision = decimal.precision();
    result.scale = decimal.scale();
    ARROW_RETURN_NOT_OK(CheckDType(result));
    return result;
  }
  if (arrow::is_temporal(id)) return TemporalFromArrow(type, nullable);
  if (id == arrow::Type::STRUCT || arrow::is_list_like(id) || arrow::is_list_view(id)) {
    return NestedFromArrow(type, nullable);
  }
  if (id == arrow::Type::DICTIONARY) {
    return DTypeFromArrow(
        *field.WithType(static_cast<const arrow::DictionaryType&>(type).value_type()));
  }
  if (id == arrow::Type::EXTENSION) {
    const auto& extension = static_cast<const arrow::ExtensionType&>(type);
    if (type.Equals(arrow::extension::uuid())) return Extension(kUuid, UuidStorage(nullable), "");
    return DTypeFromArrow(*field.WithType(extension.storage_type()));
  }
  return Status::NotImplemented("Vortex has no type for ", Quoted(field.name()), ", a ", type);
}

Result<DType> DTypeFromArrow(const arrow::Schema& schema) {
  return WithChildren(DType::Of(Kind::kStruct), schema.fields());
}

}  // namespace varlake::vortex
