#include <arrow/scalar.h>

#include <algorithm>

#include "varlake/vortex/arrays/decoder.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex {
namespace {

constexpr int64_t kBlockValues = 1024;

/// Signed or not by its own form, so that an unsigned sequence can descend.
Result<lazy::ScalarPtr> AnyInteger(std::string_view bytes) {
  auto value = ScalarFromProto(bytes, DType::Primitive(PType::kI64));
  return value.ok() ? value : ScalarFromProto(bytes, DType::Primitive(PType::kU64));
}

}  // namespace

Made DecodeSequence(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const auto base, AnyInteger(in.metadata().Bytes(1)));
  ARROW_ASSIGN_OR_RAISE(const auto step, AnyInteger(in.metadata().Bytes(2)));
  return lazy::Sequence(in.type(), base, step, in.length());
}

Made DecodeZigZag(Decoder& in) {
  const auto type = SharedType(UnsignedOf(in.dtype().ptype), in.dtype().nullable);
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr encoded, in.Next(type, in.length()));
  return lazy::ZigZag(std::move(encoded));
}

Made DecodeFrameOfReference(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const auto reference,
                        ScalarFromProto(in.node().metadata(), DType::Primitive(in.dtype().ptype)));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr encoded, in.NextValues(in.length()));
  return lazy::FrameOfReference(std::move(encoded), reference);
}

Made DecodeBitPacked(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int width, in.Small(1, 64, "bit width"));
  ARROW_ASSIGN_OR_RAISE(BufferPtr packed, in.node().Buffer(0));
  ARROW_ASSIGN_OR_RAISE(const lazy::Patches patches, in.NextPatches(3));
  return in.WithValidity(lazy::BitPacked(in.type(), std::move(packed), width,
                                         in.metadata().Varint(2), in.length(), patches));
}

Made DecodeRle(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int64_t value_count, in.Count(1));
  ARROW_ASSIGN_OR_RAISE(const int64_t index_count, in.Count(2));
  ARROW_ASSIGN_OR_RAISE(const int64_t block_count, in.Count(4));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, in.NextValues(value_count));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr indices, in.NextIntegers(3, index_count, in.dtype().nullable));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr blocks, in.NextIntegers(5, block_count));
  return lazy::Rle(std::move(values), std::move(indices), blocks, in.metadata().Varint(6),
                   in.length());
}

Made DecodeDelta(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int64_t count, in.Count(1));
  const int64_t lanes = kBlockValues / (8 * ByteWidth(in.dtype().ptype));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr bases, in.NextValues(count / kBlockValues * lanes));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr deltas, in.NextValues(count));
  // Earlier releases kept the NULLs among the deltas, and later ones in a child of their own.
  return in.WithValidity(
      lazy::Delta(std::move(bases), std::move(deltas), in.metadata().Varint(2), in.length()));
}

Made DecodeAlp(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int e, in.Small(1, UINT8_MAX, "exponent"));
  ARROW_ASSIGN_OR_RAISE(const int f, in.Small(2, UINT8_MAX, "exponent"));
  const PType ptype = in.dtype().ptype == PType::kF32 ? PType::kI32 : PType::kI64;
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr encoded,
                        in.Next(SharedType(ptype, in.dtype().nullable), in.length()));
  ARROW_ASSIGN_OR_RAISE(const lazy::Patches patches, in.NextPatches(3));
  return lazy::Alp(std::move(encoded), e, f, patches);
}

Made DecodeAlpRd(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int right_width, in.Small(1, 64, "bit width"));
  ARROW_ASSIGN_OR_RAISE(std::vector<uint64_t> entries, in.metadata().RepeatedVarints(3));
  if (in.metadata().Varint(2) > entries.size() ||
      std::ranges::any_of(entries, [](uint64_t entry) { return entry > UINT16_MAX; })) {
    return Status::Invalid("the dictionary is damaged");
  }
  entries.resize(in.metadata().Varint(2));
  ARROW_ASSIGN_OR_RAISE(const PType left_ptype, PTypeFromNumber(in.metadata().Varint(4)));
  const PType right_ptype = in.dtype().ptype == PType::kF32 ? PType::kU32 : PType::kU64;
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr left, in.NextIntegers(4, in.length(), in.dtype().nullable));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr right, in.Next(SharedType(right_ptype), in.length()));
  ARROW_ASSIGN_OR_RAISE(const lazy::Patches patches,
                        in.NextPatches(5, SharedType(left_ptype, in.dtype().nullable)));
  return lazy::AlpRd(std::move(left), {entries.begin(), entries.end()}, std::move(right),
                     right_width, patches);
}

Made DecodeDecimalParts(Decoder& in) {
  if (in.metadata().Varint(2) != 0) return Status::NotImplemented("lower parts are not supported");
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr digits, in.NextIntegers(1, in.length(), in.dtype().nullable));
  return lazy::As(in.type(), std::move(digits));
}

}  // namespace varlake::vortex
