#pragma once

#include <arrow/type_fwd.h>

#include "varlake/util/error.h"
#include "varlake/variant/value.h"

// Tables that other engines made can have columns, members and elements that are never NULL.

namespace varlake {

/// Whether anything inside the field is required.
bool HasRequiredParts(const arrow::Field& field);

/// Fails, naming the place, if a value that converts to the field's type leaves such a part NULL.
Status CheckRequiredParts(const arrow::Field& field, const VariantMetadata& metadata,
                          VariantValue value);

}  // namespace varlake
