#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/parquet/column_encoder.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake {

/// Takes nested Arrow columns apart into the levels and values of their Parquet leaves.
///
/// Levels are worked out once per node for a whole batch, so siblings share their parent's.
class Striper {
 public:
  /// One encoder per leaf, in schema order. They must outlive the striper.
  explicit Striper(std::span<ColumnEncoder> leaves) : leaves_(leaves) {}

  Status Add(const arrow::Schema& schema, const arrow::ArrayVector& columns, int64_t rows);

 private:
  /// The Parquet entries at one node: a row each at the top, and more within lists.
  struct Entries {
    std::span<const uint8_t> definition;
    std::span<const uint8_t> repetition;
    /// Each entry's index in the node's array. Empty where that is the entry's own number.
    std::span<const int32_t> slots;
    /// The definition level of the entries that reach the node, and how many do.
    uint8_t level = 0;
    int64_t live = 0;
    uint8_t list_depth = 0;
  };

  Status AddNode(const arrow::Field& field, const arrow::Array& array, Entries entries);
  Status AddList(const arrow::Field& element, const arrow::ListArray& lists,
                 const Entries& entries);
  Status AddValues(const arrow::Field& field, const arrow::Array& array, const Entries& entries);
  Status GatherStrings(const arrow::Array& array, std::span<const int32_t> slots);
  static void StepIntoOptional(const arrow::Array& array, Entries& entries, ByteBuffer& levels);

  std::span<ColumnEncoder> leaves_;
  size_t next_leaf_ = 0;
  std::vector<int32_t> live_slots_;
  std::vector<std::string_view> strings_;
  ByteBuffer fixed_;
};

}  // namespace varlake
