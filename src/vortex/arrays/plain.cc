#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <array>

#include "varlake/vortex/arrays/decoder.h"

namespace varlake::vortex {
namespace {

Made FixedWidth(const Decoder& in, const lazy::TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr values, in.node().Buffer(0));
  if (values->size() != in.length() * type->byte_width()) {
    return Status::Invalid(values->size(), " bytes for ", in.length(), " values of type ", *type);
  }
  ARROW_ASSIGN_OR_RAISE(values, AlignedTo(std::min(type->byte_width(), 8), values));
  return lazy::FromArrow(
      arrow::MakeArray(arrow::ArrayData::Make(type, in.length(), {nullptr, values}, 0)));
}

}  // namespace

Made DecodeNull(Decoder& in) {
  return lazy::Constant(arrow::null(), std::make_shared<arrow::NullScalar>(), in.length());
}

Made DecodeBool(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int offset, in.Small(1, 7, "bit offset"));
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bits, in.node().Buffer(0));
  if (offset + in.length() > 8 * bits->size()) {
    return Status::Invalid(bits->size(), " bytes for ", in.length(), " bits");
  }
  return in.WithValidity(lazy::FromArrow(
      std::make_shared<arrow::BooleanArray>(in.length(), bits, nullptr, 0, offset)));
}

Made DecodeByteBool(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr bytes, FixedWidth(in, arrow::uint8()));
  return in.WithValidity(
      bytes->Compare(LazyArray::Comparison::kNotEqual, std::make_shared<arrow::UInt8Scalar>(0)));
}

Made DecodePrimitive(Decoder& in) { return in.WithValidity(FixedWidth(in, in.type())); }

Made DecodeDecimal(Decoder& in) {
  const int scale = in.dtype().scale;
  const std::array storages = {arrow::int8(),
                               arrow::int16(),
                               arrow::int32(),
                               arrow::int64(),
                               arrow::decimal128(std::min(in.dtype().precision, 38), scale),
                               arrow::decimal256(in.dtype().precision, scale)};
  ARROW_ASSIGN_OR_RAISE(const int storage, in.Small(1, storages.size() - 1, "storage type"));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, in.WithValidity(FixedWidth(in, storages[storage])));
  return lazy::As(in.type(), std::move(values));
}

Made DecodeVarBin(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, in.node().Buffer(0));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr offsets, in.NextIntegers(1, in.length() + 1));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, in.NextValidity());
  return lazy::VarBinary(in.type(), std::move(offsets), std::move(bytes), std::move(validity),
                         in.length());
}

Made DecodeVarBinView(Decoder& in) {
  const int64_t last = in.node().buffer_count() - 1;
  ARROW_ASSIGN_OR_RAISE(BufferPtr views, in.node().Buffer(last));
  std::vector<BufferPtr> data(last);
  for (int64_t i = 0; i < last; ++i) {
    ARROW_ASSIGN_OR_RAISE(data[i], in.node().Buffer(i));
  }
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr validity, in.NextValidity());
  return lazy::Views(in.type(), std::move(views), std::move(data), std::move(validity),
                     in.length());
}

Made DecodeExtension(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr storage,
                        in.Next(ChildType(in.node().dtype(), 0), in.length()));
  return lazy::As(in.type(), std::move(storage));
}

}  // namespace varlake::vortex
