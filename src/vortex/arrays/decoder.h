#pragma once

#include <cstdint>

#include "varlake/vortex/arrays/decode.h"
#include "varlake/vortex/protobuf.h"

namespace varlake::vortex {

/// What the function of an encoding takes its node apart with. Children are taken in order. A
/// `field` is the number of one in the metadata.
class Decoder {
 public:
  static Result<Decoder> Make(ArrayNode node, Request request);

  const ArrayNode& node() const { return node_; }
  const Request& request() const { return request_; }
  const ProtoMessage& metadata() const { return metadata_; }
  const DType& dtype() const { return *node_.dtype(); }
  int64_t length() const { return node_.length(); }
  int64_t children_left() const { return node_.child_count() - next_child_; }

  /// The Arrow type of the result, unless parts of it are left out.
  lazy::TypePtr type() const;

  Result<int64_t> Count(uint32_t field) const { return CheckedCount(metadata_.Varint(field)); }
  /// A number that is at most `most`.
  Result<int> Small(uint32_t field, int most, std::string_view what) const;

  Result<ArrayNode> NextNode(DTypePtr dtype, int64_t length);
  /// A child that serves the encoding, and is no column of its own.
  Made Next(DTypePtr dtype, int64_t length);
  /// A child of this array's type.
  Made NextValues(int64_t length);
  Made NextIntegers(uint32_t ptype_field, int64_t length, bool nullable = false);
  /// Empty where the field is absent. The values have this array's type, unless one is given.
  Result<lazy::Patches> NextPatches(uint32_t field, const DTypePtr& values = nullptr);

  /// Null if only `others` children are left.
  Made NextValidity(int64_t others = 0);
  /// Masks `values` by the last child, if there is one.
  Made WithValidity(Made values);

  /// For an encoding that has taken its children from node().
  void PassChildren() { next_child_ = node_.child_count(); }
  /// Fails if children are left.
  Status Finish() const;

 private:
  Decoder(ArrayNode node, Request request, ProtoMessage metadata)
      : node_(std::move(node)), request_(std::move(request)), metadata_(std::move(metadata)) {}

  Made NextOfPType(uint64_t ptype, int64_t length, bool nullable);

  ArrayNode node_;
  Request request_;
  ProtoMessage metadata_;
  int64_t next_child_ = 0;
};

// The functions of KnownEncodings(), by file.

// plain.cc
Made DecodeNull(Decoder& in);
Made DecodeBool(Decoder& in);
Made DecodeByteBool(Decoder& in);
Made DecodePrimitive(Decoder& in);
Made DecodeDecimal(Decoder& in);
Made DecodeVarBin(Decoder& in);
Made DecodeVarBinView(Decoder& in);
Made DecodeExtension(Decoder& in);

// nested.cc
Made DecodeStruct(Decoder& in);
Made DecodeList(Decoder& in);
Made DecodeListView(Decoder& in);
Made DecodeFixedSizeList(Decoder& in);
Made DecodeMap(Decoder& in);

// any_type.cc
Made DecodeConstant(Decoder& in);
Made DecodeChunked(Decoder& in);
Made DecodeMasked(Decoder& in);
Made DecodeDict(Decoder& in);
Made DecodeSparse(Decoder& in);
Made DecodeRunEnd(Decoder& in);

// numbers.cc
Made DecodeSequence(Decoder& in);
Made DecodeZigZag(Decoder& in);
Made DecodeFrameOfReference(Decoder& in);
Made DecodeBitPacked(Decoder& in);
Made DecodeRle(Decoder& in);
Made DecodeDelta(Decoder& in);
Made DecodeAlp(Decoder& in);
Made DecodeAlpRd(Decoder& in);
Made DecodeDecimalParts(Decoder& in);

// Files of their own.
Made DecodeDateTimeParts(Decoder& in);
Made DecodeFsst(Decoder& in);
Made DecodeOnPair(Decoder& in);
Made DecodeZstd(Decoder& in);
Made DecodePco(Decoder& in);

// variant.cc
Made DecodeVariant(Decoder& in);
Made DecodeParquetVariant(Decoder& in);

}  // namespace varlake::vortex
