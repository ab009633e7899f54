#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

struct PathCounts;

/// Counts the paths and types in a sample of one Variant column, and picks a layout for them.
///
/// A field gets columns if at least 1% of the values have it, the most frequent first until the
/// budget is spent. Its type is the most common one. Of an object that is used as a map, only the
/// keys that nearly every one has are kept.
class LayoutSampler {
 public:
  /// Fields and array elements per layout. Each costs up to two Parquet columns.
  static constexpr int kNodeBudget = 250;

  LayoutSampler();
  ~LayoutSampler();

  Status Add(const Variant& variant);

  /// Adds about `rows` of an unshredded column's rows, spread over it.
  Status Add(const arrow::StructArray& variants, int64_t rows);

  Layout Choose() const;

 private:
  Status Count(PathCounts& counts, const VariantMetadata& metadata, VariantValue value, int depth);

  std::unique_ptr<PathCounts> root_;
  int64_t paths_ = 0;
};

/// A LayoutSampler for each Variant of a schema whose layout is not forced.
class SchemaSampler {
 public:
  SchemaSampler(const arrow::Schema& schema, Layouts forced);

  bool needs_rows() const { return !samplers_.empty(); }

  /// Adds about `rows` values of each Variant in the batch.
  Status Add(const arrow::RecordBatch& batch, int64_t rows);

  /// A layout for every Variant of the schema.
  Layouts Choose() const;

 private:
  Status Add(const arrow::Field& field, const arrow::Array& column, const std::string& place,
             int64_t rows);

  Layouts forced_;
  std::map<std::string, LayoutSampler> samplers_;
};

}  // namespace varlake
