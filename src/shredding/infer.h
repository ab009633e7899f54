#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"
#include "varlake/variant/path.h"
#include "varlake/variant/value.h"

namespace varlake {

struct PathCounts;
class PinSampler;

/// What inference makes of a path.
enum class Verdict : uint8_t {
  kTyped,
  // A column of its own, but one of binary Variants.
  kOnlyNulls,
  kTypeWithoutColumn,
  kNoMembers,
  // No column.
  kRare,
  kMapKey,
  kAwkwardName,
  kCaseTwin,
  kOverBudget,
  kTooDeep,
  kOtherContainer,
  kInsideResidual,
};

/// A few words, such as "in under 1% of rows".
std::string Describe(Verdict verdict);

/// Some engines cannot name a column with no name, or with a NUL in it.
bool IsColumnName(std::string_view name);

/// Counts the paths and types in a sample of one Variant column, and picks a layout for them.
///
/// A field gets columns if at least 1% of the values have it, the most frequent first until the
/// budget is spent. Its type is the most common one. Of an object that is used as a map, only the
/// keys that nearly every one has are kept.
class LayoutSampler {
 public:
  /// Fields and array elements per layout. Each costs up to two Parquet columns.
  static constexpr int kNodeBudget = 250;
  /// About how many values a layout is inferred from.
  static constexpr int64_t kSampledRows = 4096;

  LayoutSampler();
  ~LayoutSampler();

  Status Add(const Variant& variant);

  /// Adds about `rows` of an unshredded column's rows, spread over it.
  Status Add(const arrow::StructArray& variants, int64_t rows);

  Layout Choose() const;

  /// Tells how Choose() treats any path, in which an index stands for all elements. It holds until
  /// the next Add().
  std::function<Verdict(std::span<const PathStep>)> Explain() const;

 private:
  Status Count(PathCounts& counts, const VariantMetadata& metadata, VariantValue value, int depth);

  std::unique_ptr<PathCounts> root_;
  int64_t paths_ = 0;
};

/// A LayoutSampler for each Variant of a schema whose layout is not forced, or only has pins.
class SchemaSampler {
 public:
  SchemaSampler(const arrow::Schema& schema, Layouts forced);
  ~SchemaSampler();

  bool needs_rows() const { return !samplers_.empty(); }

  /// Whether a pinned path has yet to show a value.
  bool needs_pinned_values() const;

  /// Adds about `rows` values of each Variant in the batch, which may be 0, and its pinned values.
  Status Add(const arrow::RecordBatch& batch, int64_t rows);

  /// A layout for every Variant of the schema.
  Layouts Choose() const;

 private:
  Status Add(const arrow::Field& field, const arrow::Array& column, const std::string& place,
             int64_t rows);

  Layouts forced_;
  std::map<std::string, LayoutSampler> samplers_;
  std::map<std::string, std::unique_ptr<PinSampler>> pins_;
};

}  // namespace varlake
