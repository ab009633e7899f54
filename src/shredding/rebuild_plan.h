#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "varlake/shredding/field_presence.h"
#include "varlake/shredding/plain_text.h"
#include "varlake/shredding/stored_column.h"
#include "varlake/util/string_interner.h"
#include "varlake/variant/decimal.h"
#include "varlake/variant/path.h"

namespace varlake {

/// A stored group with all that rebuilding its rows needs, looked up once per batch.
struct PlanNode {
  /// For a decimal column.
  Decimal DecimalAt(int64_t row) const {
    if (width == 4) return {Number<int32_t>(row), scale};
    return {width == 8 ? Int128{Number<int64_t>(row)} : Number<Int128>(row), scale};
  }

  template <typename T>
  T Number(int64_t row) const {
    const uint8_t* number = values + (values_offset + row) * sizeof(T);
    PrefetchAhead(number, 256);
    return Load<T>(number);
  }

  StoredGroup group;

  // For a field: its name, and that name's number in RebuildPlan::names().
  uint32_t name_number = 0;
  std::string_view name;

  // For a scalar.
  const uint8_t* values = nullptr;
  int64_t values_offset = 0;
  int width = 0;
  int precision = 0;
  int scale = 0;
  std::optional<PlainText> text;
  std::optional<BinaryColumn> bytes;

  // For a list.
  ListColumn lists;

  /// A list's element, or an object's fields in the schema's order.
  std::vector<PlanNode> children;
  /// The fields that some row of the batch has, in the schema's order and in that of their names.
  FieldPresence fields;
  FieldPresence fields_by_name;
  /// The names of all fields, sorted.
  std::vector<std::string_view> field_names;
  /// If only some fields are wanted: those that are not shredded, sorted.
  std::optional<std::vector<std::string_view>> wanted_of_residual;
};

/// A group and everything beneath it.
class RebuildPlan {
 public:
  /// `path` is where the group lies in its column, for errors. If the values are to be cast to
  /// `target`, which must outlive the plan, typed objects lose the fields that its structs lack.
  static Result<RebuildPlan> Make(StoredGroup group, VariantPath path,
                                  const arrow::Field* target = nullptr);

  RebuildPlan(RebuildPlan&&) = default;
  RebuildPlan& operator=(RebuildPlan&&) = default;

  const PlanNode& root() const { return root_; }
  const VariantPath& path() const { return path_; }

  /// The distinct field names at any depth.
  const StringInterner& names() const { return names_; }

 private:
  RebuildPlan() = default;

  Status Compile(PlanNode& node, const arrow::Field* target);
  Status CompileChild(PlanNode& child, const std::shared_ptr<arrow::Array>& group, PathStep step,
                      const arrow::Field* target);
  Status CompileObject(PlanNode& node, const arrow::Field* target);

  PlanNode root_;
  VariantPath path_;
  StringInterner names_;
};

}  // namespace varlake
