#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "calls.h"
#include "varlake/variant/value.h"

// Variants as Python objects, and back. Dates, decimals and the like, for which the stable ABI has
// no functions, are left to varlake._values.

namespace varlake::python {

/// A decimal is a float where one prints as the same number, unless `exact_decimals`.
nb::object ToObject(const Variant& variant, bool exact_decimals);

/// The same for an array of unshredded Variants.
nb::list ToObjects(const arrow::StructArray& variants, bool exact_decimals);

/// Stores each object as its JSON would be stored, and keeps the types that JSON lacks. Errors
/// count rows from `first_row`.
std::shared_ptr<arrow::StructArray> FromObjects(const nb::list& objects, int64_t first_row);

}  // namespace varlake::python
