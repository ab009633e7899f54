#pragma once

#include <cstdint>

#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

enum class Validation : uint8_t {
  /// What any reader of the whole value meets: known types, members within their container and
  /// apart, field ids within the metadata, and the depth. Spark's reader demands as much.
  kStructure,
  /// Also: strings and all of the metadata's keys are UTF-8, no object has a key twice, and
  /// metadata that claims to be sorted is. An object's fields may be in any order.
  kFull,
};

/// Fails with MALFORMED_VARIANT or UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT.
Status ValidateVariant(const VariantMetadata& metadata, VariantValue value,
                       Validation level = Validation::kFull);

}  // namespace varlake
