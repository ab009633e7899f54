#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "varlake/util/error.h"
#include "varlake/variant/value.h"
#include "varlake/variant_options.h"

namespace varlake {

enum class CastMode : uint8_t {
  kStrict,    ///< variant_get: a value that does not convert is INVALID_VARIANT_CAST.
  kTry,       ///< try_variant_get: the leaf that does not convert is NULL.
  kLossless,  ///< For storing: as kStrict, but truncating or rounding a value is an error too.
};

/// Builds an Arrow array of one type from Variant values, by Spark's rules. Not thread-safe.
class VariantCaster {
 public:
  /// Variants inside `target`, at any depth, come out unshredded, each with its own dictionary.
  static Result<std::unique_ptr<VariantCaster>> Make(const std::shared_ptr<arrow::Field>& target,
                                                     CastMode mode,
                                                     KeyOrder key_order = KeyOrder::kUtf8);
  virtual ~VariantCaster() = default;

  /// Variant null becomes SQL NULL unless the target is a Variant. After an error the caster
  /// cannot be used further.
  virtual Status Append(const VariantMetadata& metadata, VariantValue value) = 0;
  virtual Status AppendNull() = 0;

  /// Gives the rows so far, and starts anew.
  virtual Result<std::shared_ptr<arrow::Array>> Finish() = 0;
};

}  // namespace varlake
