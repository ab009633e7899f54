#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/expr/expression.h"
#include "varlake/expr/row_group.h"

// An engine says what it wants of a scan by a schema, in its own types. A struct lists the members
// that it needs. In place of a Variant that lies only in structs, there may be a struct of paths
// into it: members whose metadata has kPathKey, each cast to its type.

namespace varlake {

inline constexpr const char* kPathKey = "varlake.path";
/// If a path has this too, a value that does not convert is NULL.
inline constexpr const char* kTryKey = "varlake.try";

bool IsSameName(std::string_view a, std::string_view b, bool ignore_case);

struct WantedColumns {
  /// `stored` is the schema of the file or table. What it lacks reads as NULL. The statistics of
  /// `row_groups`, if there are any, spare reading to learn where a struct is NULL.
  static Result<WantedColumns> Bind(const arrow::Schema& wanted, const arrow::Schema& stored,
                                    std::span<const RowGroupPtr> row_groups, bool ignore_case);

  /// For a filter: with the stored spelling of names, and with Variants in place of their paths.
  std::shared_ptr<arrow::Schema> declared;
  /// One for each wanted column.
  std::vector<ExpressionPtr> projection;
};

}  // namespace varlake
