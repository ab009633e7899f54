#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "varlake/ingest/inputs.h"
#include "varlake/table/table_spec.h"
#include "varlake/table/write/ordering_values.h"
#include "varlake/table/write/seen_kinds.h"
#include "varlake/util/binary_column.h"
#include "varlake/variant/repeated_path.h"
#include "varlake/variant/value.h"

// The key, ordering and partition values of documents. A new table's column types follow from all
// of its first input, so values are gathered as Variant scalars and typed afterwards. A scalar is
// followed by its Remainder, unless that is 0.

namespace varlake {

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
  RepeatedPath path_;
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
