#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "varlake/ingest/inputs.h"
#include "varlake/table/table_spec.h"

namespace varlake {

/// Rows of one key have the same key values, so those never decide an order.
inline bool DecidesOrder(const PathColumn& column) { return column.in_ordering && !column.in_key; }

/// Ends a warning that is true of a write only if it is of all its parts.
inline constexpr std::string_view kAllInDefaultPartition = ", so all are in the default partition";

/// The kinds of value that were seen at a path, each with its first position.
class SeenKinds {
 public:
  enum class Kind : uint8_t {
    kInteger,      ///< One that a double holds exactly too.
    kLongInteger,  ///< Any other within 64 bits.
    kHugeInteger,
    kFraction,
    kBoolean,
    kTimestamp,  ///< Text that is ordered as an instant.
    /// Numbers in text, where they decide an order.
    kIntegerText,
    kLongIntegerText,
    kFractionText,
    /// Text that decides an order, and looks like a time or a number that is not read as one. Or a
    /// day from a number that looks like a date.
    kMisleadingText,
    kText,
  };

  void Note(Kind kind, InputPosition position) {
    auto& first = first_[static_cast<size_t>(kind)];
    if (!first || position < *first) first = position;
    ++counts_[static_cast<size_t>(kind)];
  }
  /// For an ordering value with more digits than the table keeps.
  void NoteRounded() { ++rounded_; }
  /// For one that needs kRemainderColumn.
  void NoteRemainder() { has_remainders_ = true; }
  bool has_remainders() const { return has_remainders_; }
  void Merge(const SeenKinds& other);
  /// Makes all positions those of one input among others.
  void MoveToInput(size_t input) {
    for (auto& first : first_) {
      if (first) first->input = input;
    }
  }

  /// What a user should know about the values of a write that had some rows.
  std::optional<std::string> Warning(const PathColumn& column) const;

  /// Likewise, once the column's type is known.
  std::optional<std::string> Warning(const PathColumn& column, const arrow::DataType& type) const;

  /// The narrowest type for the first kind seen and as many of the others as go with it.
  std::shared_ptr<arrow::DataType> ChooseType(const PathColumn& column) const;

  /// The type to check values against so that most of those seen pass, in a new column or one that
  /// `is_bigint` already. Null if there is no need. Where a fraction must not widen integers to
  /// doubles, it is a decimal.
  std::shared_ptr<arrow::DataType> UsualType(const PathColumn& column, bool is_bigint) const;

  /// `type`, or where that takes all the kinds seen and keeps the column's meaning, a wider one.
  std::shared_ptr<arrow::DataType> Widen(const PathColumn& column,
                                         const std::shared_ptr<arrow::DataType>& type) const;

  /// Fails at the first value that a column of `type` would change or misorder.
  Status Check(const PathColumn& column, const arrow::DataType& type,
               const std::vector<std::string>& inputs) const;

 private:
  static constexpr size_t kKinds = static_cast<size_t>(Kind::kText) + 1;

  /// In the order of their first appearance.
  std::vector<Kind> Kinds() const;
  template <typename Predicate>
  int64_t Count(Predicate matches) const;

  std::array<std::optional<InputPosition>, kKinds> first_;
  std::array<int64_t, kKinds> counts_{};
  int64_t rounded_ = 0;
  bool has_remainders_ = false;
};

}  // namespace varlake
