#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include <array>

#include "varlake/expr/cell_encoder.h"
#include "varlake/util/bytes.h"
#include "varlake/variant/arrow_type.h"
#include "varlake/variant/utf8.h"
#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;
using ScalarPtr = std::shared_ptr<arrow::Scalar>;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr int kDeepest = 128;

Result<ScalarPtr> Read(std::string_view bytes, const DType& type, int depth);

Status Mistyped(const ProtoField& arm, const TypePtr& type) {
  constexpr std::array kNames = {"null",   "boolean", "integer", "integer", "float",  "double",
                                 "string", "binary",  "list",    "float16", "variant"};
  return Status::Invalid("a scalar of type ", *type, " holds a value of type ",
                         arm.number <= kNames.size() ? kNames[arm.number - 1] : "unknown");
}

bool Is(const ProtoField& arm, ScalarArm number, Wire wire) {
  return arm.number == number && arm.wire == wire;
}

Result<ScalarPtr> FromBytes(const TypePtr& type, std::string_view bytes) {
  const auto values = arrow::Buffer::FromString(std::string(bytes.substr(0, type->byte_width())));
  return arrow::MakeArray(arrow::ArrayData::Make(type, 1, {nullptr, values}, 0))->GetScalar(0);
}

Result<ScalarPtr> Number(const ProtoField& arm, PType ptype, const TypePtr& type) {
  if (Is(arm, kDoubleArm, Wire::kFixed64) && ptype == PType::kF64) {
    return FromBytes(type, BytesOf(arm.value));
  }
  if (Is(arm, kFloatArm, Wire::kFixed32) && ptype == PType::kF32) {
    return FromBytes(type, BytesOf(arm.value));
  }
  // Old files mix up the two integer arms, and have the bits of a half float in the unsigned one.
  const bool is_half = ptype == PType::kF16;
  const bool is_zigzag = Is(arm, kSignedArm, Wire::kVarint) && IsInteger(ptype);
  const bool is_plain = (Is(arm, kUnsignedArm, Wire::kVarint) && (IsInteger(ptype) || is_half)) ||
                        (Is(arm, kHalfFloatArm, Wire::kVarint) && is_half);
  if (!is_zigzag && !is_plain) return Mistyped(arm, type);
  const Int128 value =
      is_zigzag ? Int128{static_cast<int64_t>(arm.value >> 1 ^ -(arm.value & 1))} : arm.value;
  const Int128 span = Int128{1} << 8 * ByteWidth(ptype);
  const Int128 lowest = IsUnsigned(ptype) || is_half ? 0 : -span / 2;
  if (value < lowest || value >= lowest + span) {
    return Status::Invalid("a scalar does not fit its type ", *type);
  }
  return FromBytes(type, BytesOf(value));
}

Result<ScalarPtr> Decimal(std::string_view bytes, const TypePtr& type) {
  constexpr size_t kWidest = 32;
  if (!std::has_single_bit(bytes.size()) || bytes.size() > kWidest) {
    return Status::Invalid("a decimal scalar has ", bytes.size(), " bytes");
  }
  std::string wide(bytes);
  wide.resize(kWidest, (bytes.back() & 0x80) != 0 ? '\xFF' : '\0');
  const arrow::Decimal256 value(reinterpret_cast<const uint8_t*>(wide.data()));
  if (!value.FitsInPrecision(static_cast<const arrow::DecimalType&>(*type).precision())) {
    return Status::Invalid("a scalar does not fit its type ", *type);
  }
  return FromBytes(type, wide);
}

Result<ScalarPtr> Struct(const std::vector<std::string_view>& members, const DType& dtype,
                         const TypePtr& type, int depth) {
  if (members.size() != dtype.children.size()) {
    return Status::Invalid("a scalar of type ", *type, " has ", members.size(), " fields");
  }
  arrow::ScalarVector fields;
  for (size_t i = 0; i < members.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), Read(members[i], dtype.children[i], depth));
  }
  return std::make_shared<arrow::StructScalar>(std::move(fields), type);
}

Result<ScalarPtr> List(const std::vector<std::string_view>& members, const DType& dtype,
                       const TypePtr& type, int depth) {
  if (dtype.kind == Kind::kFixedSizeList && std::ssize(members) != dtype.list_size) {
    return Status::Invalid("a scalar of type ", *type, " has ", members.size(), " elements");
  }
  const DType entry{.kind = Kind::kStruct,
                    .nullable = false,
                    .children = dtype.children,
                    .names = {"key", "value"}};
  const DType& element = dtype.kind == Kind::kMap ? entry : dtype.children[0];
  arrow::ArrayVector rows;
  ARROW_ASSIGN_OR_RAISE(rows.emplace_back(), arrow::MakeArrayOfNull(ArrowType(element), 0));
  for (const std::string_view member : members) {
    ARROW_ASSIGN_OR_RAISE(const auto scalar, Read(member, element, depth));
    ARROW_ASSIGN_OR_RAISE(rows.emplace_back(), arrow::MakeArrayFromScalar(*scalar, 1));
  }
  ARROW_ASSIGN_OR_RAISE(auto elements, arrow::Concatenate(rows));
  if (type->id() != arrow::Type::EXTENSION) return arrow::MakeScalar(type, std::move(elements));
  const auto* uuid = elements->data()->GetValues<char>(1);
  ARROW_ASSIGN_OR_RAISE(auto storage, FromBytes(arrow::fixed_size_binary(16), {uuid, 16}));
  return std::make_shared<arrow::ExtensionScalar>(std::move(storage), type);
}

/// A value of any type, which comes with it, as Variant bytes.
Result<ScalarPtr> TypedValue(std::string_view bytes, int depth) {
  ARROW_ASSIGN_OR_RAISE(const auto message, ProtoMessage::Parse(bytes));
  ARROW_ASSIGN_OR_RAISE(const DType type, DTypeFromProto(message.Bytes(1)));
  ARROW_ASSIGN_OR_RAISE(const auto value, Read(message.Bytes(2), type, depth));
  ARROW_ASSIGN_OR_RAISE(auto row, arrow::MakeArrayFromScalar(*value, 1));
  ARROW_ASSIGN_OR_RAISE(const auto cells, Cells::Make(*ArrowField("", type), std::move(row)));
  VariantBuilder builder;
  ARROW_RETURN_NOT_OK(EncodeCell(builder, cells, 0));
  const arrow::ScalarVector parts = {
      std::make_shared<arrow::BinaryScalar>(std::string(builder.metadata())),
      std::make_shared<arrow::BinaryScalar>(std::string(builder.value()))};
  return std::make_shared<arrow::StructScalar>(parts, UnshreddedType());
}

Result<ScalarPtr> Read(std::string_view bytes, const DType& type, int depth) {
  if (depth > kDeepest) return Status::Invalid("a scalar is nested too deeply");
  ARROW_ASSIGN_OR_RAISE(const auto oneof, ProtoMessage::Parse(bytes));
  if (oneof.fields().empty()) return Status::Invalid("a scalar has no value");
  const ProtoField& arm = oneof.fields().back();
  const TypePtr target = ArrowType(type);
  const DType& stored = type.storage();
  if (Is(arm, kNullArm, Wire::kVarint) && type.nullable) return arrow::MakeNullScalar(target);
  if (stored.kind == Kind::kPrimitive) return Number(arm, stored.ptype, target);
  if (stored.kind == Kind::kBool && Is(arm, kBoolArm, Wire::kVarint)) {
    return arrow::MakeScalar(arm.value != 0);
  }
  if (stored.kind == Kind::kDecimal && Is(arm, kBytesArm, Wire::kBytes)) {
    return Decimal(arm.bytes, target);
  }
  if ((stored.kind == Kind::kUtf8 || stored.kind == Kind::kBinary) &&
      (Is(arm, kStringArm, Wire::kBytes) || Is(arm, kBytesArm, Wire::kBytes))) {
    if (stored.kind == Kind::kUtf8 && !IsValidUtf8(arm.bytes)) {
      return Status::Invalid("a string scalar is not UTF-8");
    }
    return arrow::MakeScalar(target, arrow::Buffer::FromString(std::string(arm.bytes)));
  }
  if (stored.kind == Kind::kVariant && Is(arm, kVariantArm, Wire::kBytes)) {
    return TypedValue(arm.bytes, depth + 1);
  }
  if ((stored.kind == Kind::kStruct || !stored.children.empty()) &&
      Is(arm, kListArm, Wire::kBytes)) {
    ARROW_ASSIGN_OR_RAISE(const auto list, ProtoMessage::Parse(arm.bytes));
    return (stored.kind == Kind::kStruct ? Struct : List)(list.RepeatedBytes(1), stored, target,
                                                          depth + 1);
  }
  return Mistyped(arm, target);
}

}  // namespace

Result<ScalarPtr> ScalarFromProto(std::string_view bytes, const DType& type) {
  return Read(bytes, type, 0);
}

}  // namespace varlake::vortex
