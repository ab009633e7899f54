#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "varlake/util/error.h"
#include "varlake/variant/value.h"
#include "varlake/variant_options.h"

namespace varlake {

/// The columns that documents fill: those of `ddl`, or if that is empty, the one Variant `data`.
Result<std::shared_ptr<arrow::Schema>> DocumentSchema(std::string_view ddl);

/// Turns documents into batches of DocumentSchema(). Not thread-safe.
class RowBuilder {
 public:
  static Result<std::unique_ptr<RowBuilder>> Make(std::string_view ddl, KeyOrder key_order);
  /// For columns that documents' fields fill.
  static Result<std::unique_ptr<RowBuilder>> Make(const arrow::Schema& columns, KeyOrder key_order);
  virtual ~RowBuilder() = default;

  /// Expects documents of about this size as JSON.
  virtual void Reserve(size_t /*text_bytes*/) {}

  /// A value that its declared column cannot hold exactly is an error.
  virtual Status Append(const Variant& document) = 0;

  /// Gives the rows so far, and starts anew. A Variant's metadata may be a dictionary array.
  virtual Result<std::shared_ptr<arrow::RecordBatch>> Finish() = 0;

  /// The paths of fields that the schema has no place for, up to a few of them.
  const std::set<std::string>& undeclared() const { return undeclared_; }

 protected:
  std::set<std::string> undeclared_;
};

}  // namespace varlake
