#include "varlake/vortex/pco/chunk.h"

#include <algorithm>
#include <bit>

#include "varlake/vortex/pco/bit_reader.h"

namespace varlake::vortex::pco {
namespace {

constexpr int kNewestVersion = 4;
constexpr int kFirstVersionWithLookback = 3;
constexpr int kLargestSizeLog = 14;

template <typename... Parts>
Status Damaged(Parts&&... what) {
  return Status::Invalid("a pco chunk has ", std::forward<Parts>(what)...);
}

Status ReadMode(BitReader& in, Chunk& chunk) {
  const int bits = 8 * ByteWidth(chunk.ptype);
  const int number = in.ReadSmall(4);
  chunk.mode = static_cast<Mode>(number);
  switch (chunk.mode) {
    case Mode::kClassic:
      return Status::OK();
    case Mode::kIntMult:
    case Mode::kFloatMult:
      chunk.mode_parameter = in.Read(bits);
      if (IsInteger(chunk.ptype) == (chunk.mode == Mode::kIntMult)) return Status::OK();
      return Damaged("a multiplier of the wrong type");
    case Mode::kFloatQuant:
      chunk.mode_parameter = in.Read(8);
      if (!IsInteger(chunk.ptype) && std::cmp_less(chunk.mode_parameter, bits)) return Status::OK();
      return Damaged("an impossible quantization");
    case Mode::kDict: {
      const uint64_t size = in.Read(25);
      in.SkipToByte();
      ARROW_RETURN_NOT_OK(in.Check(size * bits));
      chunk.dictionary.resize(size);
      for (uint64_t& entry : chunk.dictionary) entry = in.Read(bits);
      return Status::OK();
    }
  }
  return Status::NotImplemented("pco's mode ", number, " is not supported");
}

Status ReadDelta(BitReader& in, int version, Chunk& chunk) {
  if (version < kFirstVersionWithLookback) {
    chunk.leading = in.ReadSmall(3);
    chunk.delta = chunk.leading != 0 ? Delta::kConsecutive : Delta::kNone;
    return Status::OK();
  }
  const int number = in.ReadSmall(4);
  chunk.delta = static_cast<Delta>(number);
  switch (chunk.delta) {
    case Delta::kNone:
      return Status::OK();
    case Delta::kConsecutive:
      chunk.leading = in.ReadSmall(3);
      chunk.secondary.is_delta = in.Read(1) != 0;
      return chunk.leading != 0 ? Status::OK() : Damaged("deltas of order 0");
    case Delta::kLookback:
      chunk.window = int64_t{2} << in.Read(5);
      chunk.leading = int64_t{1} << in.Read(4);
      chunk.secondary.is_delta = in.Read(1) != 0;
      return chunk.leading <= chunk.window ? Status::OK() : Damaged("too small a window");
    case Delta::kConvolution:
      chunk.quantization = in.ReadSmall(5);
      chunk.bias = static_cast<int64_t>(in.Read(64) ^ uint64_t{1} << 63);
      chunk.leading = 1 + in.ReadSmall(5);
      chunk.weights.resize(chunk.leading);
      for (int64_t& weight : chunk.weights) weight = static_cast<int64_t>(in.Read(32)) + INT32_MIN;
      if (ByteWidth(chunk.ptype) < 8 || chunk.mode == Mode::kDict) return Status::OK();
      return Damaged("a convolution of 64-bit numbers");
  }
  return Status::NotImplemented("pco's delta encoding ", number, " is not supported");
}

struct Bin {
  uint32_t weight;
  uint64_t lower;
  int offset_bits;
};

/// Deals the states out to the bins, each as often as its weight says, with a stride that visits
/// every state once. A bin's states then count up from its weight.
void BuildStates(std::vector<Bin> bins, LatentCode& code) {
  const uint32_t size = 1U << code.size_log;
  const uint32_t stride = 3 * size / 5 | 1;
  std::vector<uint16_t> bin_of_state(size);
  uint32_t state = 0;
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    for (uint32_t i = 0; i < bins[bin].weight; ++i, state += stride)
      bin_of_state[state % size] = bin;
  }
  code.states.reserve(size);
  for (const uint16_t index : bin_of_state) {
    Bin& bin = bins[index];
    const uint32_t count = bin.weight++;
    const int bits = std::countl_zero(count) - std::countl_zero(size);
    code.states.push_back({bin.lower, static_cast<uint16_t>((count << bits) - size),
                           static_cast<uint8_t>(bits), static_cast<uint8_t>(bin.offset_bits)});
  }
}

Status ReadCode(BitReader& in, int bits, LatentCode& code) {
  code.size_log = in.ReadSmall(4);
  const int count = in.ReadSmall(15);
  if (code.size_log > kLargestSizeLog || count > 1 << code.size_log) {
    return Damaged(count, " bins in 2^", code.size_log, " states");
  }
  std::vector<Bin> bins(count);
  int64_t total = 0;
  for (Bin& bin : bins) {
    bin.weight = 1 + in.ReadSmall(code.size_log);
    bin.lower = in.Read(bits);
    bin.offset_bits = in.ReadSmall(std::bit_width<unsigned>(bits));
    code.most_offset_bits = std::max(code.most_offset_bits, bin.offset_bits);
    total += bin.weight;
  }
  ARROW_RETURN_NOT_OK(in.Check());
  if (code.most_offset_bits > bits) return Damaged("offsets wider than its numbers");
  if (count == 0) return Status::OK();
  if (total != int64_t{1} << code.size_log) return Damaged("weights that do not add up");
  BuildStates(std::move(bins), code);
  return Status::OK();
}

}  // namespace

Result<Chunk> Chunk::Parse(std::string_view header, std::string_view bytes, PType ptype) {
  const int version = header.empty() ? 0 : static_cast<uint8_t>(header[0]);
  if (version == 0 || version > kNewestVersion) {
    return Status::NotImplemented("pco's format ", version, " is not supported");
  }
  BitReader in(bytes);
  Chunk chunk{.ptype = ptype};
  ARROW_RETURN_NOT_OK(ReadMode(in, chunk));
  ARROW_RETURN_NOT_OK(ReadDelta(in, version, chunk));
  chunk.primary.is_delta = chunk.delta != Delta::kNone;
  const int bits = 8 * ByteWidth(ptype);
  if (chunk.delta == Delta::kLookback) ARROW_RETURN_NOT_OK(ReadCode(in, 32, chunk.lookbacks));
  ARROW_RETURN_NOT_OK(ReadCode(in, chunk.mode == Mode::kDict ? 32 : bits, chunk.primary));
  if (chunk.has_secondary()) ARROW_RETURN_NOT_OK(ReadCode(in, bits, chunk.secondary));
  return chunk;
}

}  // namespace varlake::vortex::pco
