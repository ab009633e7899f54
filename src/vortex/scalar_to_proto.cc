#include <arrow/array.h>
#include <arrow/scalar.h>

#include "varlake/util/bytes.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

std::string Number(std::string_view bytes, PType type) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  ProtoWriter out;
  if (type == PType::kF64) return out.Fixed64(kDoubleArm, bits).Finish();
  if (type == PType::kF32) return out.Fixed32(kFloatArm, bits).Finish();
  if (type == PType::kF16) return out.PresentVarint(kHalfFloatArm, bits).Finish();
  if (IsUnsigned(type)) return out.PresentVarint(kUnsignedArm, bits).Finish();
  const int unused = 64 - 8 * ByteWidth(type);
  const int64_t value = static_cast<int64_t>(bits << unused) >> unused;
  return out.PresentVarint(kSignedArm, static_cast<uint64_t>(value) << 1 ^ value >> 63).Finish();
}

Result<std::string> Members(const arrow::Scalar& scalar, const DType& type) {
  ProtoWriter list;
  const auto add = [&](const arrow::Scalar& member, const DType& member_type) {
    ARROW_ASSIGN_OR_RAISE(const std::string bytes, ScalarToProto(member, member_type));
    list.Bytes(1, bytes);
    return Status::OK();
  };
  if (scalar.type->id() == arrow::Type::STRUCT) {
    const auto& fields = static_cast<const arrow::StructScalar&>(scalar).value;
    if (fields.size() != type.children.size()) return Status::Invalid("a struct has other fields");
    for (size_t i = 0; i < fields.size(); ++i)
      ARROW_RETURN_NOT_OK(add(*fields[i], type.children[i]));
  } else if (scalar.type->id() == arrow::Type::FIXED_SIZE_BINARY) {
    for (const char byte : static_cast<const arrow::BaseBinaryScalar&>(scalar).view()) {
      list.Bytes(1, Number({&byte, 1}, PType::kU8));
    }
  } else {
    const arrow::Array& elements = *static_cast<const arrow::BaseListScalar&>(scalar).value;
    const DType entry{.kind = Kind::kStruct, .children = type.children};
    for (int64_t i = 0; i < elements.length(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const auto element, elements.GetScalar(i));
      ARROW_RETURN_NOT_OK(add(*element, type.kind == Kind::kMap ? entry : type.children[0]));
    }
  }
  return ProtoWriter().Bytes(kListArm, list.Finish()).Finish();
}

}  // namespace

Result<std::string> ScalarToProto(const arrow::Scalar& scalar, const DType& type) {
  if (!scalar.is_valid) return ProtoWriter().PresentVarint(kNullArm, 0).Finish();
  if (scalar.type->id() == arrow::Type::EXTENSION) {
    return ScalarToProto(*static_cast<const arrow::ExtensionScalar&>(scalar).value, type);
  }
  if (scalar.type->id() == arrow::Type::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(const auto value,
                          static_cast<const arrow::DictionaryScalar&>(scalar).GetEncodedValue());
    return ScalarToProto(*value, type);
  }
  const DType& stored = type.storage();
  if (stored.kind == Kind::kVariant) return Status::NotImplemented("a Variant as a Vortex scalar");
  if (!stored.children.empty() || stored.kind == Kind::kStruct) return Members(scalar, stored);

  const auto bytes = static_cast<const arrow::internal::PrimitiveScalarBase&>(scalar).view();
  if (stored.kind == Kind::kBool) return ProtoWriter().PresentVarint(kBoolArm, bytes[0]).Finish();
  if (stored.kind != Kind::kPrimitive) {
    return ProtoWriter().Bytes(stored.kind == Kind::kUtf8 ? kStringArm : kBytesArm, bytes).Finish();
  }
  if (std::ssize(bytes) != ByteWidth(stored.ptype)) {
    return Status::Invalid("a ", *scalar.type, " is no ", *ArrowType(stored));
  }
  return Number(bytes, stored.ptype);
}

}  // namespace varlake::vortex
