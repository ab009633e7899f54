#include "varlake/vortex/arrays/decode.h"

#include <arrow/array.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>

#include "varlake/shredding/conform.h"
#include "varlake/vortex/arrays/decoder.h"

namespace varlake::vortex {
namespace {

using Kind = DType::Kind;

bool AnyType(const DType& /*type*/) { return true; }

template <Kind... kKinds>
bool Is(const DType& type) {
  return ((type.kind == kKinds) || ...);
}

template <PType kFirst, PType kLast>
bool IsBetween(const DType& type) {
  return type.kind == Kind::kPrimitive && type.ptype >= kFirst && type.ptype <= kLast;
}

bool IsTimestamp(const DType& type) { return type.extension_id == "vortex.timestamp"; }

constexpr auto kIntegers = IsBetween<PType::kU8, PType::kI64>;
constexpr auto kFloats = IsBetween<PType::kF32, PType::kF64>;
constexpr auto kBytes = Is<Kind::kUtf8, Kind::kBinary>;
constexpr int kAny = Encoding::kAnyBuffers;

constexpr auto kEncodings = std::to_array<Encoding>({
    {"fastlanes.bitpacked", kIntegers, 1, DecodeBitPacked},
    {"fastlanes.delta", kIntegers, 0, DecodeDelta},
    {"fastlanes.for", kIntegers, 0, DecodeFrameOfReference},
    {"fastlanes.rle", Is<Kind::kPrimitive>, 0, DecodeRle},
    {"vortex.alp", kFloats, 0, DecodeAlp},
    {"vortex.alprd", kFloats, 0, DecodeAlpRd},
    {"vortex.bool", Is<Kind::kBool>, 1, DecodeBool},
    {"vortex.bytebool", Is<Kind::kBool>, 1, DecodeByteBool},
    {"vortex.chunked", AnyType, 0, DecodeChunked},
    {"vortex.constant", AnyType, 1, DecodeConstant},
    {"vortex.datetimeparts", IsTimestamp, 0, DecodeDateTimeParts},
    {"vortex.decimal", Is<Kind::kDecimal>, 1, DecodeDecimal},
    {"vortex.decimal_byte_parts", Is<Kind::kDecimal>, 0, DecodeDecimalParts},
    {"vortex.dict", AnyType, 0, DecodeDict},
    {"vortex.ext", Is<Kind::kExtension>, 0, DecodeExtension},
    {"vortex.fixed_size_list", Is<Kind::kFixedSizeList>, 0, DecodeFixedSizeList},
    {"vortex.fsst", kBytes, kAny, DecodeFsst},
    {"vortex.list", Is<Kind::kList>, 0, DecodeList},
    {"vortex.listview", Is<Kind::kList>, 0, DecodeListView},
    {"vortex.map", Is<Kind::kMap>, 0, DecodeMap},
    {"vortex.masked", AnyType, 0, DecodeMasked},
    {"vortex.null", Is<Kind::kNull>, 0, DecodeNull},
    {"vortex.onpair", kBytes, 1, DecodeOnPair},
    {"vortex.parquet.variant", Is<Kind::kVariant>, 0, DecodeParquetVariant},
    {"vortex.pco", Is<Kind::kPrimitive>, kAny, DecodePco},
    {"vortex.primitive", Is<Kind::kPrimitive>, 1, DecodePrimitive},
    {"vortex.runend", AnyType, 0, DecodeRunEnd},
    {"vortex.sequence", kIntegers, 0, DecodeSequence},
    {"vortex.sparse", AnyType, 1, DecodeSparse},
    {"vortex.struct", Is<Kind::kStruct>, 0, DecodeStruct},
    {"vortex.varbin", kBytes, 1, DecodeVarBin},
    {"vortex.varbinview", kBytes, kAny, DecodeVarBinView},
    {"vortex.variant", Is<Kind::kVariant>, 0, DecodeVariant},
    {"vortex.zigzag", IsBetween<PType::kI8, PType::kI64>, 0, DecodeZigZag},
    {"vortex.zstd", Is<Kind::kPrimitive, Kind::kUtf8, Kind::kBinary>, kAny, DecodeZstd},
});
static_assert(std::ranges::is_sorted(kEncodings, {}, &Encoding::id));

Made DecodeAs(const Encoding& encoding, const ArrayNode& node, Request request) {
  const DType& type = *node.dtype();
  if (!encoding.holds(type)) return Status::Invalid("cannot hold ", *ArrowType(type));
  if (encoding.buffers != kAny && encoding.buffers != node.buffer_count()) {
    return Status::Invalid(node.buffer_count(), " buffers where ", encoding.buffers, " belong");
  }
  if (IsLeaf(type) && !(request.is_fetched && request.name.empty())) {
    ARROW_ASSIGN_OR_RAISE(const int64_t bytes, node.Fetch());
    // A sequence has no buffer, and yet is read.
    if (!request.name.empty())
      node.meter().AddColumn(request.LeafName(), std::max<int64_t>(bytes, 1));
    request = {.as_views = request.as_views, .is_fetched = true};
  }
  ARROW_ASSIGN_OR_RAISE(Decoder in, Decoder::Make(node, std::move(request)));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, encoding.decode(in));
  ARROW_RETURN_NOT_OK(in.Finish());
  return values;
}

}  // namespace

std::span<const Encoding> KnownEncodings() { return kEncodings; }

Made Decode(const ArrayNode& node, const Request& request) {
  const DType& type = *node.dtype();
  if (type.kind == Kind::kExtension && !IsKnownExtension(type)) {
    return Status::NotImplemented("the Vortex extension type ", Quoted(type.extension_id),
                                  " is not supported");
  }
  const auto* encoding = std::ranges::lower_bound(kEncodings, node.id(), {}, &Encoding::id);
  if (encoding == kEncodings.end() || encoding->id != node.id()) {
    return Status::NotImplemented("the Vortex encoding ", Quoted(node.id()), " is not supported");
  }
  return WithContext(DecodeAs(*encoding, node, request), node.id());
}

Made AsDeclared(LazyArrayPtr values, const DType& type) {
  const auto declared = ArrowField("", type);
  if (values->type()->Equals(declared->type())) return values;
  return values->Map(declared->type(), [declared](const LazyArray::ArrayPtr& stored) {
    return Conform(stored, *declared, RowSelection::All(stored->length()), {});
  });
}

Made Concatenate(int64_t count, const DType& type, const Request& request,
                 const std::function<Made(int64_t, const Request&)>& read) {
  if (count == 0) return lazy::Chunked(ArrowType(type), {});
  std::vector<LazyArrayPtr> parts(count);
  for (int64_t i = 0; i < count; ++i) {
    ARROW_ASSIGN_OR_RAISE(parts[i], read(i, request));
  }
  if (count == 1) return parts[0];
  const lazy::TypePtr first = parts[0]->type();
  if (std::ranges::all_of(parts, [&](const auto& part) { return part->type()->Equals(first); })) {
    return lazy::Chunked(first, std::move(parts));
  }
  const bool are_whole = request.wanted->is_all() && request.role == Role::kPlain;
  for (int64_t i = 0; i < count; ++i) {
    if (!are_whole) {
      ARROW_ASSIGN_OR_RAISE(parts[i], read(i, {}));
    }
    ARROW_ASSIGN_OR_RAISE(parts[i], AsDeclared(parts[i], type));
  }
  return lazy::Chunked(ArrowType(type), std::move(parts));
}

}  // namespace varlake::vortex
