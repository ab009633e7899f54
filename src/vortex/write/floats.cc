#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/write/key_table.h"
#include "varlake/vortex/write/numbers.h"
#include "varlake/vortex/write/patches.h"

namespace varlake::vortex {
namespace {

/// Floats that began as decimals, as integers: `value * 10^e / 10^f`.
template <typename Float>
class Alp {
 public:
  static constexpr bool kIsDouble = std::is_same_v<Float, double>;
  static constexpr int kExponents = kIsDouble ? 18 : 10;
  using Bits = std::conditional_t<kIsDouble, uint64_t, uint32_t>;

  Alp(int e, int f)
      : e_(e), f_(f), up_e_(Power(e)), down_e_(1 / up_e_), up_f_(Power(f)), down_f_(1 / up_f_) {}

  static Candidate Plan(Numbers numbers, std::span<const uint64_t> sample) {
    // A few values rule out most of the exponents, and the whole sample ranks the rest.
    std::vector<uint64_t> few;
    for (size_t i = 0; i < sample.size(); i += 1 + sample.size() / 32) few.push_back(sample[i]);
    std::vector<std::pair<double, Alp>> ranked;
    for (int e = 0; e < kExponents; ++e) {
      for (int f = 0; f <= e; ++f) ranked.emplace_back(Alp(e, f).BytesPerValue(few), Alp(e, f));
    }
    const auto by_size = [](const auto& entry) { return entry.first; };
    std::ranges::stable_sort(ranked, {}, by_size);
    ranked.erase(ranked.begin() + 8, ranked.end());
    for (auto& [size, alp] : ranked) size = alp.BytesPerValue(sample);
    const auto best = std::ranges::min(ranked, {}, by_size);
    return {2 * Node::kOverhead + best.first * static_cast<double>(numbers.size()),
            [=] { return best.second.Encode(numbers); }};
  }

 private:
  /// Exact, so that its inverse is the correctly rounded constant that readers use.
  static Float Power(int exponent) {
    Float power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
  }

  /// Rounds as the Rust reader does when it compares a constant with encoded values.
  std::optional<int64_t> ToInteger(uint64_t bits) const {
    constexpr Float kRounder = uint64_t{3} << (std::numeric_limits<Float>::digits - 2);
    constexpr Float kLimit = Bits{1} << (8 * sizeof(Bits) - 2);
    const Float scaled = std::bit_cast<Float>(static_cast<Bits>(bits)) * up_e_ * down_f_;
    if (!(std::abs(scaled) < kLimit)) return std::nullopt;
    const auto integer = static_cast<int64_t>(scaled + kRounder - kRounder);
    const Float decoded = static_cast<Float>(integer) * up_f_ * down_e_;
    return std::bit_cast<Bits>(decoded) == bits ? std::optional(integer) : std::nullopt;
  }

  double BytesPerValue(std::span<const uint64_t> sample) const {
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    double exceptions = 0;
    for (const uint64_t bits : sample) {
      if (const auto integer = ToInteger(bits)) {
        min = std::min(min, *integer);
        max = std::max(max, *integer);
      } else {
        ++exceptions;
      }
    }
    const int width = min < max ? std::bit_width(static_cast<uint64_t>(max) - min) : 0;
    return width / 8.0 + exceptions * (sizeof(Float) + 2) / static_cast<double>(sample.size());
  }

  Node Encode(Numbers numbers) const {
    std::vector<uint64_t> integers(numbers.size());
    Picked exceptions;
    std::optional<int64_t> previous;
    for (size_t row = 0; row < integers.size(); ++row) {
      if (const auto integer = ToInteger(numbers.values[row])) {
        if (!previous) std::fill_n(integers.begin(), row, *integer);
        previous = integer;
      } else {
        exceptions.rows.push_back(row);
        exceptions.values.push_back(numbers.values[row]);
      }
      integers[row] = previous.value_or(0);
    }
    Node node = Node(ArrayId::kAlp, ProtoWriter().Varint(1, e_).Varint(2, f_).Finish())
                    .With(CompressNumbers({integers, kIsDouble ? PType::kI64 : PType::kI32},
                                          kNoRepetition));
    AddPatches(node, /*field=*/3, std::move(exceptions), numbers.type);
    return node;
  }

  int e_;
  int f_;
  Float up_e_;
  Float down_e_;
  Float up_f_;
  Float down_f_;
};

/// Any floats, cut in two: the left bits take few values, and the right ones are packed.
struct AlpRd {
  static constexpr size_t kLargestDictionary = 8;

  AlpRd(std::span<const uint64_t> sample, int right) : right_bits(right) {
    KeyTable counts(sample.size());
    for (const uint64_t bits : sample) ++counts[bits >> right_bits];
    std::vector<std::pair<uint32_t, uint64_t>> ranked;
    for (const auto& [left, count] : counts.entries()) {
      if (count != 0) ranked.emplace_back(count, left);
    }
    std::ranges::sort(ranked, std::greater());
    ranked.resize(std::min(ranked.size(), kLargestDictionary));
    double missed = 1;
    for (const auto& [count, left] : ranked) {
      dictionary.push_back(left);
      missed -= count / static_cast<double>(sample.size());
    }
    bytes_per_value = (right_bits + std::bit_width(dictionary.size() - 1)) / 8.0 + 4 * missed;
  }

  static Candidate Plan(Numbers numbers, std::span<const uint64_t> sample) {
    const int bits = 8 * ByteWidth(numbers.type);
    AlpRd best(sample, bits - 16);
    for (int left = 15; left >= 6; --left) {
      AlpRd other(sample, bits - left);
      if (other.bytes_per_value < best.bytes_per_value) best = std::move(other);
    }
    return {3 * Node::kOverhead + best.bytes_per_value * static_cast<double>(numbers.size()),
            [=] { return best.Encode(numbers); }};
  }

  Node Encode(Numbers numbers) const {
    std::vector<uint8_t> code_of(size_t{1} << 16, kLargestDictionary);
    for (size_t code = 0; code < dictionary.size(); ++code) code_of[dictionary[code]] = code;
    std::vector<uint64_t> codes(numbers.size());
    std::vector<uint64_t> rights(numbers.size());
    Picked exceptions;
    for (size_t row = 0; row < numbers.size(); ++row) {
      const uint64_t left = numbers.values[row] >> right_bits;
      rights[row] = numbers.values[row] - (left << right_bits);
      codes[row] = code_of[left] % kLargestDictionary;
      if (code_of[left] != kLargestDictionary) continue;
      exceptions.rows.push_back(row);
      exceptions.values.push_back(left);
    }
    ProtoWriter metadata;
    metadata.Varint(1, right_bits).Varint(2, dictionary.size()).PackedVarints(3, dictionary);
    metadata.Varint(4, static_cast<uint64_t>(PType::kU16));
    const PType right_type = numbers.type == PType::kF64 ? PType::kU64 : PType::kU32;
    Node node = Node(ArrayId::kAlpRd, metadata.Finish())
                    .With(CompressNumbers({codes, PType::kU16}, kNoRepetition))
                    .With(CompressNumbers({rights, right_type}, kNoRepetition));
    AddPatches(node, /*field=*/5, std::move(exceptions), PType::kU16);
    return node;
  }

  int right_bits;
  std::vector<uint64_t> dictionary;
  double bytes_per_value;
};

}  // namespace

Candidate PlanFloats(Numbers numbers, std::span<const uint64_t> sample) {
  const auto plain_size = static_cast<double>(numbers.size() * ByteWidth(numbers.type));
  std::vector<Candidate> candidates = {
      {Node::kOverhead + plain_size, [=] { return PrimitiveNode(numbers); }}};
  if (numbers.type == PType::kF16) return candidates[0];
  candidates.push_back(numbers.type == PType::kF64 ? Alp<double>::Plan(numbers, sample)
                                                   : Alp<float>::Plan(numbers, sample));
  // Cutting in two saves a quarter at best.
  if (candidates.back().size > 0.75 * plain_size)
    candidates.push_back(AlpRd::Plan(numbers, sample));
  return {std::ranges::min(candidates, {}, &Candidate::size).size,
          [=] { return Cheapest(candidates); }};
}

}  // namespace varlake::vortex
