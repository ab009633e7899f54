#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/parquet/column_encoder.h"
#include "varlake/parquet/file_plan.h"
#include "varlake/parquet/group_striper.h"
#include "varlake/shredding/shred.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake {

/// Takes nested Arrow columns apart into the levels and values of their Parquet leaves, and
/// shreds the Variants among them on the way.
///
/// Levels are worked out once per node for a whole batch, so siblings share their parent's.
class Striper {
 public:
  /// One encoder per leaf, in schema order. They and the plan must outlive the striper.
  Striper(const FilePlan& plan, std::span<ColumnEncoder> leaves);

  /// The batch has the plan's columns, with unshredded Variants.
  Status Add(const arrow::RecordBatch& batch);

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

  struct ShreddedVariant {
    ShreddedVariant(std::string at, const Layout& layout)
        : place(std::move(at)), shredder(layout) {}

    std::string place;
    Shredder shredder;
  };

  Status AddNode(const arrow::Field& field, const arrow::Array& array, Entries entries);
  Status AddList(const arrow::Field& element, const arrow::ListArray& lists,
                 const Entries& entries);
  Status AddVariants(const arrow::Field& field, const arrow::StructArray& variants,
                     const Entries& entries);
  Status AddValues(const arrow::Field& field, const arrow::Array& array, const Entries& entries);
  std::span<int32_t> LiveSlots(const Entries& entries);
  Status GatherStrings(const arrow::Array& array, std::span<const int32_t> slots);
  static void StepIntoOptional(const arrow::Array& array, Entries& entries, ByteBuffer& levels);

  const arrow::Schema& shredded_schema_;
  std::span<ColumnEncoder> leaves_;
  /// In schema order.
  std::list<ShreddedVariant> variants_;
  GroupStriper groups_;

  // How far a batch has come.
  std::string_view column_name_;
  std::span<ColumnEncoder> leaves_left_;
  std::list<ShreddedVariant>::iterator next_variant_;

  std::vector<int32_t> live_slots_;
  std::vector<std::string_view> strings_;
  ByteBuffer fixed_;
};

}  // namespace varlake
