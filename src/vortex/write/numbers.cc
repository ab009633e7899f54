#include "varlake/vortex/write/numbers.h"

#include <algorithm>

#include "varlake/encoding/simd.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/scalar.h"
#include "varlake/vortex/write/key_table.h"
#include "varlake/vortex/write/repetition.h"
#include "varlake/vortex/write/sampling.h"

namespace varlake::vortex {
namespace {

constexpr size_t kSampledNumbers = 1024;
constexpr size_t kLargestDictionary = 65536;
/// An encoding with two children must save more than this to be worth decoding.
constexpr double kCascadeOverhead = 3 * Node::kOverhead;
constexpr double kCascadePenalty = 1.1;

std::optional<Node> SequenceNode(Numbers numbers, const Survey& survey) {
  const auto values = numbers.values;
  // The Rust reader works out `row * step` in the array's own type.
  const int bits = 8 * ByteWidth(numbers.type) - (IsUnsigned(numbers.type) ? 0 : 1);
  const uint64_t range = survey.max - survey.min;
  const uint64_t stride = range / (values.size() - 1);
  const bool descends = !IsUnsigned(numbers.type) && values[0] == survey.max;
  if (stride == 0 || static_cast<int>(std::bit_width(range)) > bits) return std::nullopt;
  const uint64_t step = descends ? -stride : stride;
  if (values[0] != (descends ? survey.max : survey.min)) return std::nullopt;
  for (size_t i = 1; i < values.size(); ++i) {
    if (values[i] - values[i - 1] != step) return std::nullopt;
  }
  return Node(ArrayId::kSequence, ProtoWriter()
                                      .Bytes(1, NumberScalar(values[0], numbers.type))
                                      .Bytes(2, NumberScalar(step, numbers.type))
                                      .Finish());
}

std::optional<Node> AsDictionary(Numbers numbers, size_t most) {
  KeyTable numbering(most + 1);
  std::vector<uint64_t> distinct;
  std::vector<uint64_t> codes(numbers.size());
  for (size_t row = 0; row < codes.size(); ++row) {
    uint32_t& number = numbering[numbers.values[row]];
    if (number == 0) {
      if (distinct.size() == most) return std::nullopt;
      distinct.push_back(numbers.values[row]);
      number = distinct.size();
    }
    codes[row] = number - 1;
  }
  return DictionaryNode(codes, distinct.size(),
                        CompressNumbers({distinct, numbers.type}, kNoRepetition));
}

Node Compress(Numbers numbers, const Survey& survey, Schemes schemes) {
  const PType type = numbers.type;
  if (numbers.size() * ByteWidth(type) <= 16) return PrimitiveNode(numbers);
  if (survey.runs == 1) return ConstantNode(NumberScalar(numbers.values[0], type));
  if (IsInteger(type) && survey.runs == numbers.size()) {
    if (auto sequence = SequenceNode(numbers, survey)) return *std::move(sequence);
  }
  std::vector<uint64_t> sample;
  sample.reserve(kSampledNumbers);
  for (const uint32_t row : SampleRows(numbers.size(), kSampledNumbers)) {
    sample.push_back(numbers.values[row]);
  }
  std::vector<Candidate> candidates = {IsInteger(type) ? PlanIntegers(numbers, survey, sample)
                                                       : PlanFloats(numbers, sample)};
  const auto rows = static_cast<double>(numbers.size());
  const double value_bytes = candidates[0].size / rows;
  const auto propose = [&](double size, auto encode) {
    candidates.push_back({kCascadeOverhead + kCascadePenalty * size, encode});
  };
  if (schemes.runs) {
    propose(static_cast<double>(survey.runs) * (IndexBytes(rows) + value_bytes), [=] {
      const Picked runs = Runs(numbers.values);
      return RunEndNode(runs.rows,
                        CompressNumbers({runs.values, type}, {false, false, schemes.dictionary}));
    });
  }
  if (!schemes.sparse && !schemes.dictionary) return Cheapest(std::move(candidates));

  const Frequencies frequencies(sample);
  if (schemes.sparse && frequencies.top_share() > 0.5) {
    // Where the sample has no other value, each of those takes up to two runs.
    const double others =
        std::max(rows * (1 - frequencies.top_share()), static_cast<double>(survey.runs) / 2);
    propose(others * (IndexBytes(rows) + value_bytes), [=, fill = frequencies.top()] {
      const Picked patches = RowsOtherThan(fill, numbers.values);
      return SparseNode(
          NumberScalar(fill, type), patches.rows,
          CompressNumbers({patches.values, type}, {false, false, schemes.dictionary}));
    });
  }
  if (const double distinct = frequencies.Distinct(numbers.size());
      schemes.dictionary && distinct < kLargestDictionary) {
    // The estimate is too low where some values are much rarer than others.
    const auto most =
        std::min({static_cast<size_t>(8 * distinct) + 256, numbers.size(), kLargestDictionary});
    propose(rows * IndexBytes(distinct) + distinct * value_bytes,
            [=] { return AsDictionary(numbers, most); });
  }
  return Cheapest(std::move(candidates));
}

/// Of the four widths, the first with at least `bits`.
PType Narrowest(PType smallest, int bits) {
  return static_cast<PType>(static_cast<int>(smallest) + (bits > 8) + (bits > 16) + (bits > 32));
}

}  // namespace

Survey::Survey(Numbers numbers) {
  const uint64_t bias = IsUnsigned(numbers.type) ? 0 : uint64_t{1} << 63;
  std::tie(min, max, runs) = Vectorized([bias, values = numbers.values] {
    uint64_t low = values.empty() ? bias : values[0] ^ bias;
    uint64_t high = low;
    size_t changes = 0;
    for (size_t i = 1; i < values.size(); ++i) {
      low = std::min(low, values[i] ^ bias);
      high = std::max(high, values[i] ^ bias);
      changes += values[i] != values[i - 1] ? 1 : 0;
    }
    return std::tuple(low ^ bias, high ^ bias, changes + 1);
  });
}

Node CompressNumbers(Numbers numbers, Schemes schemes) {
  return Compress(numbers, Survey(numbers), schemes);
}

Integers CompressUnsigned(std::span<const uint64_t> values, Schemes schemes) {
  const Survey survey({values, PType::kU64});
  const PType type = Narrowest(PType::kU8, std::bit_width(survey.max));
  return {Compress({values, type}, survey, schemes), type};
}

Integers CompressSigned(std::span<const uint64_t> values) {
  const Survey survey({values, PType::kI64});
  const auto magnitude = [](uint64_t value) { return value >> 63 != 0 ? ~value : value; };
  const PType type =
      Narrowest(PType::kI8, 1 + std::bit_width(magnitude(survey.min) | magnitude(survey.max)));
  return {Compress({values, type}, survey, {}), type};
}

Node CompressBits(const Bitmap& bits) {
  const auto plain = [](const Bitmap& all) { return Node(ArrayId::kBool).With(all.bytes()); };
  if (bits.size() == 0) return plain(bits);
  if (bits.all() || bits.count() == 0) return ConstantNode(BoolScalar(bits.all()));

  const bool fill = 2 * bits.count() > bits.size();
  const size_t others = fill ? bits.size() - bits.count() : bits.count();
  const Bitmap ends = bits.RunEnds();
  const auto rows = static_cast<double>(bits.size());
  const double size =
      kCascadeOverhead + static_cast<double>(std::min(others, ends.count())) * IndexBytes(rows);
  // Plain bits are the fastest by far, so they stay unless half can be saved.
  if (2 * size > rows / 8) return plain(bits);
  if (ends.count() < others) return RunEndNode(ends.Positions(1), plain(bits.Select(ends)));
  return SparseNode(BoolScalar(fill), fill ? bits.Inverted().Positions() : bits.Positions(),
                    ConstantNode(BoolScalar(!fill)));
}

std::string NumberScalar(uint64_t value, PType type) {
  ProtoWriter scalar;
  if (IsUnsigned(type)) return scalar.PresentVarint(kUnsignedArm, value).Finish();
  if (IsInteger(type))
    return scalar.PresentVarint(kSignedArm, value << 1 ^ -(value >> 63)).Finish();
  if (type == PType::kF16) return scalar.PresentVarint(kHalfFloatArm, value).Finish();
  if (type == PType::kF32) return scalar.Fixed32(kFloatArm, value).Finish();
  return scalar.Fixed64(kDoubleArm, value).Finish();
}

}  // namespace varlake::vortex
