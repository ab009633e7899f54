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
#include "varlake/table/write/ordering_values.h"
#include "varlake/util/binary_column.h"
#include "varlake/variant/value.h"

// The key, ordering and partition values of documents. A new table's column types follow from all
// of its first input, so values are gathered as Variant scalars and typed afterwards. A scalar is
// followed by its Remainder, unless that is 0.

namespace varlake {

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
    /// Text that decides an order, and looks like a time or a number that is not read as one.
    kMisleadingText,
    kText,
  };

  void Note(Kind kind, InputPosition position) {
    auto& first = first_[static_cast<size_t>(kind)];
    if (!first || position < *first) first = position;
  }
  /// For an ordering value with more digits than the table keeps.
  void NoteRounded() { ++rounded_; }
  /// For one that needs kRemainderColumn.
  void NoteRemainder() { has_remainders_ = true; }
  bool has_remainders() const { return has_remainders_; }
  void Merge(const SeenKinds& other);

  /// What a user should know about the values of a write that had some rows.
  std::optional<std::string> Warning(const PathColumn& column) const;

  /// Likewise, once the column's type is known.
  std::optional<std::string> Warning(const PathColumn& column, const arrow::DataType& type) const;

  /// The narrowest type for the first kind seen and as many of the others as go with it.
  std::shared_ptr<arrow::DataType> ChooseType(const PathColumn& column) const;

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

  std::array<std::optional<InputPosition>, kKinds> first_;
  int64_t rounded_ = 0;
  bool has_remainders_ = false;
};

/// Gathers one column's values on one thread.
class PathValueCollector {
 public:
  enum class Presence : uint8_t {
    kOptional,
    kNamed,  ///< It may be null, but not missing.
    kRequired,
  };

  /// `type` is null if the table has yet to get one. `column` must outlive the collector.
  PathValueCollector(const PathColumn& column, const arrow::DataType* type, Presence presence,
                     bool is_whole_key);

  /// Fails if the document lacks a usable value.
  Status Append(const Variant& document, InputPosition position);

  /// The values so far, for TypePathValues().
  Result<std::shared_ptr<arrow::Array>> Finish();

  const SeenKinds& seen() const { return seen_; }

  /// The last document's value. It lasts as long as the document.
  VariantValue last() const { return last_; }

 private:
  Status AppendText(VariantValue text, InputPosition position);
  /// For a type that JSON does not have.
  void AppendTyped(VariantValue value, InputPosition position);
  void AppendTime(const OrderingTime& time, InputPosition position);
  SeenKinds::Kind KindOfOrderingText(std::string_view text, Remainder& remainder) const;
  /// Ends a row whose value has been written.
  void EndRow(Remainder remainder);
  Status AppendDay(VariantValue time, InputPosition position);

  const PathColumn* column_;
  bool orders_by_instant_;
  Presence presence_;
  bool is_whole_key_;
  VariantValue last_;
  BinaryColumnBuilder values_;
  SeenKinds seen_;
  std::optional<int64_t> last_day_;
  std::string last_day_text_;
};

Result<std::shared_ptr<arrow::Array>> TypePathValues(const arrow::Array& values,
                                                     const std::shared_ptr<arrow::Field>& field);

/// What TypePathValues() drops of the same values, for kRemainderColumn.
Result<std::shared_ptr<arrow::Array>> RemaindersOf(const arrow::Array& values);

}  // namespace varlake
