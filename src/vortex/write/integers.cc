#include <algorithm>
#include <array>

#include "varlake/encoding/bit_packing.h"
#include "varlake/encoding/simd.h"
#include "varlake/vortex/protobuf.h"
#include "varlake/vortex/write/numbers.h"
#include "varlake/vortex/write/patches.h"

namespace varlake::vortex {
namespace {

/// Calls `visit` with a zero of the unsigned type that is as wide as `type`.
template <typename Visit>
auto WithWord(PType type, Visit visit) {
  switch (ByteWidth(type)) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

template <typename Word>
void Narrow(std::span<const uint64_t> values, Word* out) {
  Vectorized([=] {
    for (size_t i = 0; i < values.size(); ++i) out[i] = static_cast<Word>(values[i]);
  });
}

ByteBuffer Packed(Numbers numbers, int bit_width, uint64_t reference) {
  ByteBuffer packed;
  packed.Reserve(PackedSize(std::ssize(numbers.values), bit_width));
  WithWord(numbers.type, [&]<typename Word>(Word) {
    std::array<Word, kFastLanesBlock> block;
    for (size_t first = 0; first < numbers.size(); first += block.size()) {
      const size_t count = std::min(block.size(), numbers.size() - first);
      Narrow(numbers.values.subspan(first, count), block.data());
      PackBits<Word>({block.data(), count}, bit_width, static_cast<Word>(reference),
                     reinterpret_cast<uint8_t*>(packed.Extend(PackedSize(1, bit_width))));
    }
  });
  return packed;
}

uint64_t ZigZag(uint64_t value) { return value << 1 ^ -(value >> 63); }

struct Packing {
  double size;
  int bit_width = 0;
  /// Whether some values do not fit.
  bool has_patches = false;
};

/// The width at which packed values and patches together take the least.
template <typename Map>
Packing BestPacking(Numbers numbers, std::span<const uint64_t> sample, uint64_t largest, Map map) {
  std::array<size_t, 65> of_width{};
  for (const uint64_t value : sample) ++of_width[std::bit_width(map(value))];
  const auto rows = static_cast<double>(numbers.size());
  const int widest = std::bit_width(largest);
  const auto packed_size = [&](int width) {
    return Node::kOverhead + static_cast<double>(PackedSize(std::ssize(numbers.values), width));
  };
  Packing best{packed_size(widest), widest};
  // A patch counts twice, since it is also slower to read.
  const double patch_bytes = 2 * (IndexBytes(rows) + widest / 8.0);
  size_t wider = 0;
  for (int width = widest - 1; width > 0; --width) {
    wider += of_width[width + 1];
    const double patches =
        rows * static_cast<double>(wider + 1) / static_cast<double>(sample.size());
    const double size = packed_size(width) + 2 * Node::kOverhead + patches * patch_bytes;
    if (size < best.size) best = {size, width, true};
  }
  return best;
}

Node Pack(Numbers numbers, const Packing& packing, uint64_t reference) {
  Picked wide;
  for (size_t row = 0; packing.has_patches && row < numbers.size(); ++row) {
    if ((numbers.values[row] - reference) >> packing.bit_width == 0) continue;
    wide.rows.push_back(row);
    wide.values.push_back(numbers.values[row] - reference);
  }
  Node node = Node(ArrayId::kBitPacked, ProtoWriter().Varint(1, packing.bit_width).Finish())
                  .With(Packed(numbers, packing.bit_width, reference), ByteWidth(numbers.type));
  AddPatches(node, /*field=*/3, std::move(wide), numbers.type);
  if (reference == 0) return node;
  return Node(ArrayId::kFrameOfReference, NumberScalar(reference, numbers.type))
      .With(std::move(node));
}

}  // namespace

Node PrimitiveNode(Numbers numbers) {
  ByteBuffer bytes;
  WithWord(numbers.type, [&]<typename Word>(Word) {
    Narrow(numbers.values, reinterpret_cast<Word*>(bytes.Extend(numbers.size() * sizeof(Word))));
  });
  return Node(ArrayId::kPrimitive).With(std::move(bytes), ByteWidth(numbers.type));
}

Node BitPackedNode(std::span<const uint16_t> values, int bit_width) {
  ByteBuffer packed;
  char* out = packed.Extend(PackedSize(std::ssize(values), bit_width));
  PackBits<uint16_t>(values, bit_width, 0, reinterpret_cast<uint8_t*>(out));
  return Node(ArrayId::kBitPacked, ProtoWriter().Varint(1, bit_width).Finish())
      .With(std::move(packed), sizeof(uint16_t));
}

Candidate PlanIntegers(Numbers numbers, const Survey& survey, std::span<const uint64_t> sample) {
  const int bits = 8 * ByteWidth(numbers.type);
  Candidate best{Node::kOverhead + static_cast<double>(numbers.size()) * bits / 8,
                 [=] { return PrimitiveNode(numbers); }};
  const bool is_signed = !IsUnsigned(numbers.type);
  const bool has_negatives = is_signed && survey.min >> 63 != 0;
  const auto consider_frame = [&](uint64_t reference) {
    const uint64_t largest = survey.max - reference;
    // Differences keep the array's type, in which they must not turn negative.
    if (is_signed && largest >> (bits - 1) != 0) return;
    const Packing packing =
        BestPacking(numbers, sample, largest, [=](uint64_t value) { return value - reference; });
    const double size = packing.size + (reference != 0 ? Node::kOverhead : 0);
    if (size < best.size) best = {size, [=] { return Pack(numbers, packing, reference); }};
  };
  if (!has_negatives) consider_frame(0);
  if (survey.min != 0) consider_frame(survey.min);
  if (!has_negatives) return best;

  // This beats a frame where most values are near zero and a few are far below.
  const Packing packing =
      BestPacking(numbers, sample, std::max(ZigZag(survey.min), ZigZag(survey.max)), ZigZag);
  if (packing.size + Node::kOverhead >= best.size) return best;
  return {
      packing.size + Node::kOverhead, [=] {
        std::vector<uint64_t> folded(numbers.size());
        std::ranges::transform(numbers.values, folded.begin(), ZigZag);
        return Node(ArrayId::kZigZag).With(Pack({folded, UnsignedOf(numbers.type)}, packing, 0));
      }};
}

}  // namespace varlake::vortex
