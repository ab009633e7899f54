#pragma once

#include <string>

#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

/// Spark's schema_of_variant: `OBJECT<a: BIGINT, b: ARRAY<STRING>>`. An array's elements are merged
/// into one type, which is VARIANT if they have none in common.
Result<std::string> SchemaOfVariant(const VariantMetadata& metadata, VariantValue value);

}  // namespace varlake
