#include <algorithm>
#include <bit>

#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/write/fsst.h"
#include "varlake/vortex/write/onpair.h"
#include "varlake/vortex/write/repetition.h"
#include "varlake/vortex/write/text.h"

namespace varlake::vortex {
namespace {

/// With less text than this, a coder's table costs more than it can save.
constexpr size_t kLeastForFsst = 1024;
constexpr size_t kLeastForOnPair = size_t{32} << 10;

constexpr size_t kFsstSample = size_t{16} << 10;
constexpr size_t kOnPairSample = size_t{192} << 10;
constexpr size_t kTrialSample = size_t{16} << 10;

Node VarBinNode(Strings strings, const Bitmap& present) {
  Integers offsets = CompressOffsets(SpreadOffsets(strings.offsets, present));
  return Node(ArrayId::kVarBin, ProtoWriter().Varint(1, offsets.ptype()).Finish())
      .With(strings.bytes())
      .With(std::move(offsets.node));
}

/// What both coders make of an array.
struct Coded {
  ByteBuffer codes;
  /// Counted in codes.
  Integers offsets;
  Integers lengths;
};

template <typename Code, typename Encoder>
Coded Encode(const Encoder& encoder, Strings strings, const Bitmap& present) {
  ByteBuffer codes;
  codes.Reserve(strings.bytes().size());
  std::vector<uint32_t> offsets(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) {
    encoder.Encode(strings[i], codes);
    offsets[i + 1] = codes.size() / sizeof(Code);
  }
  return {std::move(codes), CompressOffsets(SpreadOffsets(offsets, present)),
          CompressUnsigned(Lengths(SpreadOffsets(strings.offsets, present)))};
}

/// The bytes of codes for each byte of text.
template <typename Encoder>
double Ratio(const Encoder& encoder, std::span<const std::string_view> sample) {
  ByteBuffer codes;
  size_t bytes = 0;
  for (const std::string_view text : sample) {
    encoder.Encode(text, codes);
    bytes += text.size();
  }
  return static_cast<double>(codes.size()) / static_cast<double>(std::max<size_t>(bytes, 1));
}

Node FsstNode(const FsstEncoder& encoder, Strings strings, const Bitmap& present) {
  ByteBuffer symbols;
  ByteBuffer sizes;
  for (const FsstEncoder::Symbol& symbol : encoder.symbols()) {
    symbols.AppendValue(symbol.bytes);
    sizes.AppendByte(symbol.size);
  }
  Coded coded = Encode<uint8_t>(encoder, strings, present);
  return Node(ArrayId::kFsst, ProtoWriter()
                                  .Varint(1, coded.lengths.ptype())
                                  .Varint(2, coded.offsets.ptype())
                                  .Finish())
      .With(std::move(symbols), sizeof(uint64_t))
      .With(std::move(sizes), 1)
      .With(std::move(coded.codes), 1)
      .With(std::move(coded.lengths.node))
      .With(std::move(coded.offsets.node));
}

int CodeBits(const OnPairEncoder& encoder) { return std::bit_width(encoder.tokens().size() - 1); }

Node OnPairNode(const OnPairEncoder& encoder, Strings strings, const Bitmap& present) {
  ByteBuffer tokens;
  std::vector<uint64_t> ends = {0};
  for (const std::string& token : encoder.tokens()) {
    tokens.Append(token);
    ends.push_back(tokens.size());
  }
  tokens.AppendZeros(OnPairEncoder::kLongestToken);
  Integers token_offsets = CompressOffsets(ends);
  Coded coded = Encode<uint16_t>(encoder, strings, present);
  const std::span<const uint16_t> codes = coded.codes.As<uint16_t>();
  ProtoWriter metadata;
  metadata.Varint(1, coded.lengths.ptype())
      .Varint(3, encoder.tokens().size())
      .Varint(4, codes.size());
  metadata.Varint(5, token_offsets.ptype())
      .Varint(6, static_cast<uint64_t>(PType::kU16))
      .Varint(7, coded.offsets.ptype());
  return Node(ArrayId::kOnPair, metadata.Finish())
      .With(std::move(tokens), 1)
      .With(std::move(token_offsets.node))
      .With(BitPackedNode(codes, CodeBits(encoder)))
      .With(std::move(coded.offsets.node))
      .With(std::move(coded.lengths.node));
}

}  // namespace

Node CompressEachString(Strings strings, const Bitmap& present) {
  const size_t bytes = strings.bytes().size();
  if (bytes < kLeastForFsst) return VarBinNode(strings, present);

  // Coders are tried on other text than they were trained on, where there is enough.
  const auto trial = SampleText(strings, kTrialSample, 0);
  const auto plain_size = static_cast<double>(bytes);
  const auto lengths_size = static_cast<double>(present.size());
  const FsstEncoder fsst(SampleText(strings, kFsstSample, 1));
  const double fsst_size = plain_size * Ratio(fsst, trial) +
                           9.0 * static_cast<double>(fsst.symbols().size()) + lengths_size;
  // Each step makes reading slower, and must save a tenth.
  constexpr double kGain = 0.9;
  if (bytes >= kLeastForOnPair) {
    const OnPairEncoder onpair(SampleText(strings, kOnPairSample, 2),
                               std::min(OnPairEncoder::kMostTokens, std::bit_floor(bytes / 32)));
    double size = plain_size * Ratio(onpair, trial) * CodeBits(onpair) / 16 + lengths_size;
    for (const std::string& token : onpair.tokens()) size += static_cast<double>(token.size() + 2);
    if (size < kGain * std::min(fsst_size, plain_size)) return OnPairNode(onpair, strings, present);
  }
  return fsst_size < kGain * plain_size ? FsstNode(fsst, strings, present)
                                        : VarBinNode(strings, present);
}

}  // namespace varlake::vortex
