#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "varlake/util/error.h"
#include "varlake/util/row_selection.h"
#include "varlake/variant/cast.h"
#include "varlake/variant/path.h"
#include "varlake/variant_options.h"

// Reading columns of Variants as they are stored: structs with `metadata`, and `value`,
// `typed_value` or both, found by name. Errors give the row and the path.

namespace varlake {

/// Rebuilds the selected rows, as UnshreddedType().
Result<std::shared_ptr<arrow::Array>> UnshredRows(const std::shared_ptr<arrow::Array>& stored,
                                                  const RowSelection& rows,
                                                  const UnshredOptions& options);

/// Says for an error message where a row of `stored` lies: "row 7: items[2]".
using RowNamer = std::function<std::string(int64_t row)>;

/// The same for Variants that are nested in another column.
Result<std::shared_ptr<arrow::Array>> UnshredRows(const std::shared_ptr<arrow::Array>& stored,
                                                  const RowSelection& rows,
                                                  const UnshredOptions& options,
                                                  const RowNamer& name_row);

/// The value at `path` in each selected row, cast to the type of `target`.
///
/// The column may be pruned to what the path needs. Along the path only `typed_value` must be
/// there; where the path ends or leaves the shredded part, also that node's `value`, and where it
/// ends, all beneath. A `value` that is NULL throughout may be absent, and so may `metadata` if no
/// residual is present and the path ends at a typed scalar or is missing. What else happens to be
/// there never changes the result, except that a NULL in `metadata` is an error for every path.
///
/// With `steps_taken`, the column is the group that so many steps of the path lead to, in the role
/// of a root: NULL where the path is missing.
Result<std::shared_ptr<arrow::Array>> ExtractPath(const std::shared_ptr<arrow::Array>& stored,
                                                  const VariantPath& path,
                                                  const std::shared_ptr<arrow::Field>& target,
                                                  CastMode mode, const RowSelection& rows,
                                                  const UnshredOptions& options,
                                                  size_t steps_taken = 0);

}  // namespace varlake
