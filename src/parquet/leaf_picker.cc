#include "varlake/parquet/leaf_picker.h"

#include <arrow/array.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "varlake/parquet/levels.h"
#include "varlake/shredding/shred_column.h"
#include "varlake/util/row_selection.h"

namespace varlake {
namespace {

/// The first entry from `entry` on that continues a list or reaches `level`. Few do in a sparse
/// column, so they are looked at eight to a word. It may stop early, near the end.
size_t SkipBareRows(const DecodedLeaf& leaf, size_t entry, uint8_t level) {
  for (; entry + sizeof(uint64_t) < leaf.definition.size(); entry += sizeof(uint64_t)) {
    const uint64_t others = Load<uint64_t>(&leaf.repetition[entry]) |
                            LevelsAtLeast(Load<uint64_t>(&leaf.definition[entry]), level);
    if (others != 0) return entry + std::countr_zero(others) / 8;
  }
  return entry;
}

Result<PickedLeaf> PickInLists(const DecodedLeaf& leaf, uint8_t defined,
                               std::span<const uint32_t> indices, int64_t rows) {
  std::array<uint32_t, kMostPickedLists> wanted{};
  std::array<uint32_t, kMostPickedLists> position{};
  std::ranges::copy(indices, wanted.begin());
  SparseValidity reached;
  SparseValidity valid;
  reached.Reset(rows);
  valid.Reset(rows);
  std::vector<int32_t> picked;
  int32_t value = 0;
  int64_t continued = 0;
  const uint8_t parent_level = defined - 1;
  for (size_t entry = 0; entry < leaf.definition.size(); ++entry) {
    if (const size_t next = SkipBareRows(leaf, entry, parent_level); next != entry) {
      entry = next;
      position = {};
    }
    if (const uint8_t depth = leaf.repetition[entry]; depth == 0) {
      position = {};
    } else {
      ++continued;
      ++position[depth - 1];
      for (size_t inner = depth; inner < indices.size(); ++inner) position[inner] = 0;
    }
    if (leaf.definition[entry] < parent_level) continue;
    const bool has_value = leaf.definition[entry] == defined;
    if (position == wanted) {
      const auto row = static_cast<int32_t>(static_cast<int64_t>(entry) - continued);
      reached.Set(row);
      if (has_value) {
        valid.Set(row);
        picked.push_back(value);
      }
    }
    value += has_value ? 1 : 0;
  }
  ARROW_ASSIGN_OR_RAISE(const auto values, TakeRows(arrow::MakeArray(leaf.values), picked));
  const SlotValidity slots{valid.FinishBitmap(), rows, rows - std::ssize(picked)};
  return PickedLeaf{SpreadValues(values->data(), slots), reached.FinishBitmap()};
}

}  // namespace

Result<PickedLeaf> PickLeaf(LeafDecoder& decoder, std::span<const uint32_t> indices, int64_t rows) {
  ARROW_ASSIGN_OR_RAISE(const DecodedLeaf leaf, decoder.Next(rows));
  const auto defined = static_cast<uint8_t>(decoder.column().max_definition_level());
  if (!indices.empty()) return PickInLists(leaf, defined, indices, rows);
  if (leaf.values->length == rows) return PickedLeaf{leaf.values};
  return PickedLeaf{SpreadValues(leaf.values, SlotValidity::Of(leaf.definition, defined))};
}

}  // namespace varlake
