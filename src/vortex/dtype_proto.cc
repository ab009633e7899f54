#include <algorithm>

#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

constexpr int kDeepest = 128;

/// The field of a kind's message that says whether it is nullable, or 0.
uint32_t NullableField(Kind kind) {
  switch (kind) {
    case Kind::kNull:
    case Kind::kExtension:
      return 0;
    case Kind::kPrimitive:
    case Kind::kList:
      return 2;
    case Kind::kDecimal:
    case Kind::kStruct:
    case Kind::kFixedSizeList:
      return 3;
    case Kind::kMap:
      return 4;
    default:
      return 1;
  }
}

/// Keeps what is out of range so, for CheckDType() to find.
int32_t Narrowed(uint64_t varint) {
  const auto value = static_cast<int64_t>(varint);
  return value == static_cast<int32_t>(value) ? static_cast<int32_t>(value) : INT32_MIN;
}

/// Fills in all but the children, whose messages it gives.
Result<std::vector<std::string_view>> ReadParameters(const ProtoMessage& message, DType& type) {
  using Children = std::vector<std::string_view>;
  switch (type.kind) {
    case Kind::kNull:
    case Kind::kBool:
    case Kind::kUtf8:
    case Kind::kBinary:
    case Kind::kVariant:
      return Children{};
    case Kind::kPrimitive:
      ARROW_RETURN_NOT_OK(PTypeFromNumber(message.Varint(1)).Value(&type.ptype));
      return Children{};
    case Kind::kDecimal:
      type.precision = Narrowed(message.Varint(1));
      type.scale = Narrowed(message.Varint(2));
      return Children{};
    case Kind::kStruct:
      for (const std::string_view name : message.RepeatedBytes(1)) type.names.emplace_back(name);
      return message.RepeatedBytes(2);
    case Kind::kFixedSizeList:
      type.list_size = Narrowed(message.Varint(2));
      [[fallthrough]];
    case Kind::kList:
      return Children{message.Bytes(1)};
    case Kind::kMap:
      type.keys_sorted = message.Varint(3) != 0;
      return Children{message.Bytes(1), message.Bytes(2)};
    case Kind::kExtension:
      type.extension_id = message.Bytes(1);
      type.extension_metadata = message.Bytes(3);
      return Children{message.Bytes(2)};
  }
  return Status::NotImplemented("unknown Vortex type ", static_cast<int>(type.kind));
}

Result<DType> Read(std::string_view bytes, int depth) {
  if (depth > kDeepest) return Status::Invalid("a type is nested too deeply");
  ARROW_ASSIGN_OR_RAISE(const auto oneof, ProtoMessage::Parse(bytes));
  if (oneof.fields().empty()) return Status::Invalid("a type is missing");
  const ProtoField& arm = oneof.fields().back();
  ARROW_ASSIGN_OR_RAISE(const auto message, ProtoMessage::Parse(arm.bytes));
  DType type{.kind = static_cast<Kind>(std::min<uint32_t>(arm.number, UINT8_MAX))};
  ARROW_ASSIGN_OR_RAISE(const auto children, ReadParameters(message, type));
  for (const std::string_view child : children) {
    ARROW_ASSIGN_OR_RAISE(type.children.emplace_back(), Read(child, depth + 1));
  }
  if (type.kind == Kind::kExtension) type.nullable = type.children[0].nullable;
  if (const uint32_t field = NullableField(type.kind)) type.nullable = message.Varint(field) != 0;
  ARROW_RETURN_NOT_OK(CheckDType(type));
  return type;
}

}  // namespace

Result<DType> DTypeFromProto(std::string_view bytes) { return Read(bytes, 0); }

std::string DTypeToProto(const DType& type) {
  ProtoWriter message;
  const auto child = [&](int index) { return DTypeToProto(type.children[index]); };
  switch (type.kind) {
    case Kind::kPrimitive:
      message.Varint(1, static_cast<uint64_t>(type.ptype));
      break;
    case Kind::kDecimal:
      message.Varint(1, type.precision).Varint(2, int64_t{type.scale});
      break;
    case Kind::kStruct:
      for (const std::string& name : type.names) message.Bytes(1, name);
      for (const DType& field : type.children) message.Bytes(2, DTypeToProto(field));
      break;
    case Kind::kList:
    case Kind::kFixedSizeList:
      message.Bytes(1, child(0)).Varint(2, type.list_size);
      break;
    case Kind::kMap:
      message.Bytes(1, child(0)).Bytes(2, child(1)).Varint(3, type.keys_sorted);
      break;
    case Kind::kExtension:
      message.Bytes(1, type.extension_id).Bytes(2, child(0)).Bytes(3, type.extension_metadata);
      break;
    default:
      break;
  }
  if (const uint32_t field = NullableField(type.kind)) message.Varint(field, type.nullable);
  return ProtoWriter().Bytes(static_cast<uint32_t>(type.kind), message.Finish()).Finish();
}

}  // namespace varlake::vortex
