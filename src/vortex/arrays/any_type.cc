#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/scalar.h>

#include "varlake/vortex/arrays/decoder.h"
#include "varlake/vortex/scalar.h"

namespace varlake::vortex {
namespace {

Result<lazy::ScalarPtr> BufferedScalar(const Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, in.node().Buffer(0));
  return ScalarFromProto(std::string_view(*bytes), in.dtype());
}

}  // namespace

Made DecodeConstant(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const auto value, BufferedScalar(in));
  return lazy::Constant(in.type(), value, in.length());
}

Made DecodeChunked(Decoder& in) {
  const int64_t count = in.children_left() - 1;
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr encoded, in.Next(SharedType(PType::kU64), count + 1));
  ARROW_ASSIGN_OR_RAISE(const auto flat, encoded->Flatten());
  const uint64_t* starts = static_cast<const arrow::UInt64Array&>(*flat).raw_values();
  if (starts[0] != 0 || starts[count] != static_cast<uint64_t>(in.length()) ||
      !std::is_sorted(starts, starts + count + 1)) {
    return Status::Invalid("the chunks do not add up to ", in.length(), " rows");
  }
  std::vector<ArrayNode> chunks;
  for (int64_t i = 0; i < count; ++i) {
    ARROW_ASSIGN_OR_RAISE(ArrayNode chunk,
                          in.NextNode(in.node().dtype(), starts[i + 1] - starts[i]));
    chunks.push_back(std::move(chunk));
  }
  if (count == 0) return lazy::Chunked(in.type(), {});
  return Concatenate(count, in.dtype(), in.request(),
                     [&](int64_t i, const Request& request) { return Decode(chunks[i], request); });
}

Made DecodeMasked(Decoder& in) {
  const auto plain = std::make_shared<const DType>(in.dtype().WithNullable(false));
  ARROW_ASSIGN_OR_RAISE(const ArrayNode child, in.NextNode(plain, in.length()));
  return in.WithValidity(Decode(child, in.request()));
}

Made DecodeDict(Decoder& in) {
  const bool codes_nullable = in.dtype().nullable && in.metadata().FindVarint(3) != 0U;
  ARROW_ASSIGN_OR_RAISE(const int64_t count, in.Count(1));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr codes, in.NextIntegers(2, in.length(), codes_nullable));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, in.NextValues(count));
  return lazy::Dictionary(std::move(codes), lazy::Cached(std::move(values)));
}

Made DecodeSparse(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const auto fill, WithContext(BufferedScalar(in), "the fill"));
  // The fill of a nested type is whole, so its patches must be too.
  const bool is_leaf = IsLeaf(in.dtype());
  ARROW_ASSIGN_OR_RAISE(lazy::Patches patches,
                        in.NextPatches(1, is_leaf ? nullptr : in.node().dtype()));
  if (patches.values == nullptr) return Status::Invalid("the patches are missing");
  if (!is_leaf) {
    ARROW_ASSIGN_OR_RAISE(patches.values, AsDeclared(patches.values, in.dtype()));
  }
  return lazy::Sparse(in.type(), fill, patches, in.length());
}

Made DecodeRunEnd(Decoder& in) {
  ARROW_ASSIGN_OR_RAISE(const int64_t runs, in.Count(2));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr ends, in.NextIntegers(1, runs));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, in.NextValues(runs));
  return lazy::RunEnd(std::move(ends), std::move(values), in.metadata().Varint(3), in.length());
}

}  // namespace varlake::vortex
