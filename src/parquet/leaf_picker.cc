#include "varlake/parquet/leaf_picker.h"

#include <arrow/array.h>
#include <parquet/schema.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>
#include <vector>

#include "varlake/parquet/levels.h"
#include "varlake/shredding/shred_column.h"
#include "varlake/util/bytes.h"
#include "varlake/util/row_selection.h"

namespace varlake {
namespace {

constexpr size_t kBlock = 64;
constexpr size_t kSlack = 6;

/// A bit for each of 64 entries from `first`, as NotableEntries() picks them.
uint64_t NotableInBlock(const DecodedLeaf& leaf, size_t first, uint8_t level) {
  uint64_t bits = 0;
#ifdef __SSE2__
  // NOLINTBEGIN(portability-simd-intrinsics)
  const __m128i below = _mm_set1_epi8(static_cast<char>(level - 1));
  for (size_t i = 0; i < kBlock; i += sizeof(__m128i)) {
    const __m128i notable =
        _mm_cmpgt_epi8(Load<__m128i>(&leaf.repetition[first + i]), _mm_setzero_si128()) |
        _mm_cmpgt_epi8(Load<__m128i>(&leaf.definition[first + i]), below);
    bits |= uint64_t{static_cast<uint32_t>(_mm_movemask_epi8(notable))} << i;
  }
  // NOLINTEND(portability-simd-intrinsics)
#else
  for (size_t i = 0; i < kBlock; i += sizeof(uint64_t)) {
    const uint64_t tops = LevelsAtLeast(Load<uint64_t>(&leaf.repetition[first + i]), 1) |
                          LevelsAtLeast(Load<uint64_t>(&leaf.definition[first + i]), level);
    bits |= uint64_t{TopBits(tops)} << i;
  }
#endif
  return bits;
}

/// The entries that continue a list or reach `level`. Few do in a sparse column, so they are looked
/// for 64 at a time.
ByteBuffer NotableEntries(const DecodedLeaf& leaf, uint8_t level) {
  const size_t count = leaf.definition.size();
  ByteBuffer entries;
  entries.Reserve((count + kSlack) * sizeof(uint32_t));
  uint32_t* next = entries.As<uint32_t>().data();
  size_t first = 0;
  for (; first + kBlock <= count; first += kBlock) {
    uint64_t bits = NotableInBlock(leaf, first, level);
    // How many there are cannot be guessed, so several are written whether they exist or not.
    do {
      for (size_t i = 0; i < kSlack; ++i) {
        *next = first + std::countr_zero(bits);
        next += int{bits != 0};
        bits &= bits - 1;
      }
    } while (bits != 0);
  }
  for (; first < count; ++first) {
    if (leaf.repetition[first] != 0 || leaf.definition[first] >= level) *next++ = first;
  }
  entries.Extend((next - entries.As<uint32_t>().data()) * sizeof(uint32_t));
  return entries;
}

/// A fixed number of lists keeps the position in registers.
template <size_t kLists>
Result<PickedLeaf> PickInLists(const DecodedLeaf& leaf, uint8_t defined,
                               std::span<const uint32_t> indices, int64_t rows) {
  if (leaf.definition.size() > std::numeric_limits<int32_t>::max()) {
    return Status::CapacityError("a batch has over 2^31 list elements; use smaller batches");
  }
  const uint8_t parent_level = defined - 1;
  const ByteBuffer notable = NotableEntries(leaf, parent_level);
  const std::span<const uint32_t> entries = notable.As<uint32_t>();
  // Which entries are picked cannot be guessed, so each is written, and kept by moving on.
  std::vector<int32_t> reached_rows(entries.size());
  std::vector<int32_t> valid_rows(entries.size());
  std::vector<int32_t> picked(entries.size());
  size_t reached_count = 0;
  size_t picked_count = 0;
  std::array<uint32_t, kLists> position{};
  int32_t value = 0;
  uint32_t continued = 0;
  uint32_t next = 0;
  for (const uint32_t entry : entries) {
    const uint32_t depth = leaf.repetition[entry];
    // An entry that was passed over began a row.
    const uint32_t follows = std::exchange(next, entry + 1) == entry ? 1 : 0;
    uint32_t is_wanted = leaf.definition[entry] >= parent_level ? 1 : 0;
    for (uint32_t list = 0; list < kLists; ++list) {
      position[list] =
          position[list] * (follows & uint32_t{list < depth}) + uint32_t{list + 1 == depth};
      is_wanted &= uint32_t{position[list] == indices[list]};
    }
    continued += uint32_t{depth != 0};
    const uint32_t has_value = leaf.definition[entry] == defined ? 1 : 0;
    reached_rows[reached_count] = valid_rows[picked_count] =
        static_cast<int32_t>(entry - continued);
    picked[picked_count] = value;
    reached_count += is_wanted;
    picked_count += is_wanted & has_value;
    value += static_cast<int32_t>(has_value);
  }
  picked.resize(picked_count);
  SparseValidity reached;
  SparseValidity valid;
  reached.Reset(rows);
  valid.Reset(rows);
  reached.Set(std::span(reached_rows).first(reached_count));
  valid.Set(std::span(valid_rows).first(picked_count));
  ARROW_ASSIGN_OR_RAISE(const auto values, TakeRows(arrow::MakeArray(leaf.values), picked));
  const SlotValidity slots{valid.FinishBitmap(), rows, rows - std::ssize(picked)};
  return PickedLeaf{SpreadValues(values->data(), slots), reached.FinishBitmap()};
}

}  // namespace

Result<PickedLeaf> PickLeaf(LeafDecoder& decoder, std::span<const uint32_t> indices, int64_t rows) {
  ARROW_ASSIGN_OR_RAISE(const DecodedLeaf leaf, decoder.Next(rows));
  const auto defined = static_cast<uint8_t>(decoder.column().max_definition_level());
  constexpr std::array<decltype(&PickInLists<1>), kMostPickedLists> kByLists = {
      PickInLists<1>, PickInLists<2>, PickInLists<3>, PickInLists<4>};
  if (!indices.empty()) return kByLists[indices.size() - 1](leaf, defined, indices, rows);
  if (leaf.values->length == rows) return PickedLeaf{leaf.values};
  return PickedLeaf{SpreadValues(leaf.values, SlotValidity::Of(leaf.definition, defined))};
}

}  // namespace varlake
