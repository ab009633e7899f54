#include "varlake/vortex/dtype_codec.h"
#include "varlake/vortex/format.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

Result<DType> Read(const fb::DType* stored);

Status AddChild(DType& type, const fb::DType* child) {
  return Read(child).Value(&type.children.emplace_back());
}

Status ReadStruct(const fb::StructType& stored, DType& type) {
  type.nullable = stored.nullable();
  for (int64_t i = 0; i < SizeOf(stored.names()); ++i) {
    type.names.push_back(stored.names()->Get(i)->str());
  }
  for (int64_t i = 0; i < SizeOf(stored.fields()); ++i) {
    ARROW_RETURN_NOT_OK(AddChild(type, stored.fields()->Get(i)));
  }
  return Status::OK();
}

Status ReadParameters(const fb::DType& stored, DType& type) {
  switch (stored.kind_type()) {
    case fb::Kind::Null:
      return Status::OK();
    case fb::Kind::Bool:
    case fb::Kind::Utf8:
    case fb::Kind::Binary:
    case fb::Kind::Variant:
      type.nullable = static_cast<const fb::PlainType*>(stored.kind())->nullable();
      return Status::OK();
    case fb::Kind::Primitive:
      type.nullable = stored.kind_as_Primitive()->nullable();
      return PTypeFromNumber(stored.kind_as_Primitive()->ptype()).Value(&type.ptype);
    case fb::Kind::Decimal:
      type.nullable = stored.kind_as_Decimal()->nullable();
      type.precision = stored.kind_as_Decimal()->precision();
      type.scale = int{stored.kind_as_Decimal()->scale()};
      return Status::OK();
    case fb::Kind::Struct:
      return ReadStruct(*stored.kind_as_Struct(), type);
    case fb::Kind::List:
      type.nullable = stored.kind_as_List()->nullable();
      return AddChild(type, stored.kind_as_List()->element());
    case fb::Kind::FixedSizeList:
      type.nullable = stored.kind_as_FixedSizeList()->nullable();
      type.list_size = static_cast<int32_t>(stored.kind_as_FixedSizeList()->size());
      return AddChild(type, stored.kind_as_FixedSizeList()->element());
    case fb::Kind::Map:
      type.nullable = stored.kind_as_Map()->nullable();
      type.keys_sorted = stored.kind_as_Map()->keys_sorted();
      ARROW_RETURN_NOT_OK(AddChild(type, stored.kind_as_Map()->key()));
      return AddChild(type, stored.kind_as_Map()->value());
    case fb::Kind::Extension:
      type.extension_id = flatbuffers::GetString(stored.kind_as_Extension()->id());
      type.extension_metadata = ViewOf(stored.kind_as_Extension()->metadata());
      ARROW_RETURN_NOT_OK(AddChild(type, stored.kind_as_Extension()->storage()));
      type.nullable = type.children[0].nullable;
      return Status::OK();
    case fb::Kind::Union:
      return Status::NotImplemented("the Vortex type 'union' is not supported");
    default:
      return Status::NotImplemented("unknown Vortex type ", static_cast<int>(stored.kind_type()));
  }
}

Result<DType> Read(const fb::DType* stored) {
  if (stored == nullptr || stored->kind() == nullptr) return Status::Invalid("a type is missing");
  DType type{.kind = static_cast<Kind>(stored->kind_type())};
  ARROW_RETURN_NOT_OK(ReadParameters(*stored, type));
  ARROW_RETURN_NOT_OK(CheckDType(type));
  return type;
}

flatbuffers::Offset<fb::DType> Write(flatbuffers::FlatBufferBuilder& out, const DType& type) {
  std::vector<flatbuffers::Offset<fb::DType>> children;
  children.reserve(type.children.size());
  for (const DType& child : type.children) children.push_back(Write(out, child));
  const auto of_kind = [&](auto parameters) {
    return fb::CreateDType(out, static_cast<fb::Kind>(type.kind), parameters.Union());
  };
  switch (type.kind) {
    case Kind::kNull:
      return of_kind(fb::CreateNullType(out));
    case Kind::kPrimitive:
      return of_kind(fb::CreatePrimitiveType(out, static_cast<uint8_t>(type.ptype), type.nullable));
    case Kind::kDecimal:
      return of_kind(fb::CreateDecimalType(out, type.precision, type.scale, type.nullable));
    case Kind::kStruct: {
      const auto names = out.CreateVectorOfStrings(type.names);
      return of_kind(fb::CreateStructType(out, names, out.CreateVector(children), type.nullable));
    }
    case Kind::kList:
      return of_kind(fb::CreateListType(out, children[0], type.nullable));
    case Kind::kFixedSizeList:
      return of_kind(fb::CreateFixedSizeListType(out, children[0], type.list_size, type.nullable));
    case Kind::kMap:
      return of_kind(
          fb::CreateMapType(out, children[0], children[1], type.keys_sorted, type.nullable));
    case Kind::kExtension: {
      const std::vector<uint8_t> metadata(type.extension_metadata.begin(),
                                          type.extension_metadata.end());
      return of_kind(
          fb::CreateExtensionTypeDirect(out, type.extension_id.c_str(), children[0], &metadata));
    }
    default:
      return of_kind(fb::CreatePlainType(out, type.nullable));
  }
}

}  // namespace

Result<DType> DTypeFromFlatBuffer(std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto* root, VerifiedRoot<fb::DType>(bytes, "the schema"));
  return Read(root);
}

std::string DTypeToFlatBuffer(const DType& type) {
  flatbuffers::FlatBufferBuilder out;
  out.Finish(Write(out, type));
  return {reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize()};
}

}  // namespace varlake::vortex
