#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"
#include "varlake/util/row_selection.h"
#include "varlake/variant_options.h"

namespace varlake {

/// Gives the selected rows of a stored column exactly the type that its table declares.
///
/// Variants are found by `declared` and rebuilt, at any depth of structs, lists and maps. Struct
/// members are matched by name; one that is not stored is NULL, as is the whole column if `stored`
/// is null. Narrower stored types are widened.
Result<std::shared_ptr<arrow::Array>> Conform(const std::shared_ptr<arrow::Array>& stored,
                                              const arrow::Field& declared,
                                              const RowSelection& rows,
                                              const UnshredOptions& options);

/// The field with every Variant in it, at any depth, as UnshreddedType().
std::shared_ptr<arrow::Field> UnshreddedField(const std::shared_ptr<arrow::Field>& stored);

}  // namespace varlake
