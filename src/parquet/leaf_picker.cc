#include "varlake/parquet/leaf_picker.h"

#include <arrow/array.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>
#include <vector>

#include "varlake/parquet/levels.h"
#include "varlake/shredding/shred_column.h"
#include "varlake/util/row_selection.h"

namespace varlake {
namespace {

/// The entries that continue a list or reach `level`. Few do in a sparse column, so they are looked
/// for 64 at a time.
std::vector<uint32_t> NotableEntries(const DecodedLeaf& leaf, uint8_t level) {
  constexpr size_t kBlock = 64;
  std::vector<uint32_t> entries;
  const size_t count = leaf.definition.size();
  size_t first = 0;
  for (; first + kBlock <= count; first += kBlock) {
    uint64_t bits = 0;
    for (size_t i = 0; i < kBlock; i += sizeof(uint64_t)) {
      const uint64_t tops = LevelsAtLeast(Load<uint64_t>(&leaf.repetition[first + i]), 1) |
                            LevelsAtLeast(Load<uint64_t>(&leaf.definition[first + i]), level);
      bits |= uint64_t{TopBits(tops)} << i;
    }
    for (; bits != 0; bits &= bits - 1) entries.push_back(first + std::countr_zero(bits));
  }
  for (; first < count; ++first) {
    if (leaf.repetition[first] != 0 || leaf.definition[first] >= level) entries.push_back(first);
  }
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
  const std::vector<uint32_t> entries = NotableEntries(leaf, parent_level);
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
