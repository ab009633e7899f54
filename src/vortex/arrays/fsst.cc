#include "varlake/vortex/arrays/decoder.h"

namespace varlake::vortex {
namespace {

/// The first releases kept the codes in a child of variable-length binary.
Status ReadCodesChild(Decoder& in, lazy::FsstParts& parts) {
  ARROW_ASSIGN_OR_RAISE(
      ArrayNode child,
      in.NextNode(SharedType(DType::Kind::kBinary, in.dtype().nullable), in.length()));
  if (child.id() != "vortex.varbin") return Status::Invalid("the codes are ", Quoted(child.id()));
  ARROW_ASSIGN_OR_RAISE(parts.codes, child.Buffer(0));
  ARROW_ASSIGN_OR_RAISE(Decoder codes, Decoder::Make(std::move(child), in.request()));
  ARROW_ASSIGN_OR_RAISE(parts.code_offsets, codes.NextIntegers(1, in.length() + 1));
  ARROW_ASSIGN_OR_RAISE(parts.validity, codes.NextValidity());
  return codes.Finish();
}

}  // namespace

Made DecodeFsst(Decoder& in) {
  const int64_t buffers = in.node().buffer_count();
  if (buffers != 2 && buffers != 3) return Status::Invalid(buffers, " buffers where 3 belong");
  lazy::FsstParts parts;
  ARROW_ASSIGN_OR_RAISE(parts.symbols, in.node().Buffer(0));
  ARROW_ASSIGN_OR_RAISE(parts.symbol_lengths, in.node().Buffer(1));
  if (buffers == 2) ARROW_RETURN_NOT_OK(ReadCodesChild(in, parts));
  ARROW_ASSIGN_OR_RAISE(parts.lengths, in.NextIntegers(1, in.length()));
  if (buffers == 3) {
    ARROW_ASSIGN_OR_RAISE(parts.codes, in.node().Buffer(2));
    ARROW_ASSIGN_OR_RAISE(parts.code_offsets, in.NextIntegers(2, in.length() + 1));
    ARROW_ASSIGN_OR_RAISE(parts.validity, in.NextValidity());
  }
  return lazy::Fsst(in.type(), std::move(parts));
}

}  // namespace varlake::vortex
