#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "varlake/parquet/column_encoder.h"
#include "varlake/shredding/split_group.h"
#include "varlake/util/byte_buffer.h"

namespace varlake {

/// The Parquet entries at a group of a shredded Variant.
struct GroupEntries {
  std::span<const uint8_t> definition;
  /// Empty outside lists.
  std::span<const uint8_t> repetition;
  /// Each slot's entry. Empty where that is the slot's own number.
  std::span<const int32_t> of_slot;
  uint8_t list_depth = 0;
};

/// Gives a shredded Variant's values to its leaves, with no Arrow array in between.
class GroupStriper {
 public:
  /// `leaves` starts with the group's own. Gives those that come after them.
  std::span<ColumnEncoder> Add(const SplitGroup& group, const GroupEntries& entries,
                               std::span<ColumnEncoder> leaves);

 private:
  std::span<ColumnEncoder> AddFields(const SplitGroup& objects, GroupEntries entries,
                                     std::span<ColumnEncoder> leaves);
  std::span<ColumnEncoder> AddElements(const SplitGroup& lists, const GroupEntries& entries,
                                       std::span<ColumnEncoder> leaves);
  void AddNumbers(const SplitGroup& group, ColumnEncoder& leaf);

  std::vector<int32_t> counting_;
  ByteBuffer numbers_;
};

}  // namespace varlake
