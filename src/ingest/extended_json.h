#pragma once

#include "varlake/variant/builder.h"
#include "varlake/variant/json_parser.h"
#include "varlake/variant/value.h"

namespace varlake {

/// Appends a value of MongoDB's Extended JSON, in its legacy, relaxed or canonical form, with
/// wrappers such as {"$date": ...} as Variant types. One that no Variant type stands for, such as
/// $regularExpression, stays as it is. Decimals that became doubles are added to `changes`.
Status DecodeExtendedJson(VariantBuilder& builder, const Variant& value, JsonChanges& changes);

}  // namespace varlake
