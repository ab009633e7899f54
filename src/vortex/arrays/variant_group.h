#pragma once

#include <optional>
#include <vector>

#include "varlake/expr/statistics.h"
#include "varlake/variant/path.h"
#include "varlake/vortex/arrays/decode.h"

namespace varlake::vortex {

/// The children of a `vortex.parquet.variant`.
struct ParquetVariantParts {
  static Result<ParquetVariantParts> Of(const ArrayNode& node);

  std::optional<ArrayNode> validity;
  std::optional<ArrayNode> metadata;
  std::optional<ArrayNode> value;
  std::optional<ArrayNode> typed_value;
};

/// The children of a `vortex.variant`.
struct VariantParts {
  static Result<VariantParts> Of(const ArrayNode& node);

  ArrayNode core;
  std::optional<ArrayNode> tree;
};

/// The children of a `vortex.struct`.
struct StructField {
  static Result<StructField> Of(const ArrayNode& node, size_t index);

  ArrayNode values;
  std::optional<ArrayNode> validity;
};

/// A path of fields that has no residual, so that one array of scalars holds all its values.
struct TypedPath {
  /// Nothing if that does not hold, or is hidden by an unusual encoding. `path` is not empty.
  static Result<std::optional<TypedPath>> Follow(const ArrayNode& variant, const VariantPath& path);

  /// NULL where the path is missing. `name` is the Variant's, as in Request.
  Made Decode(const std::string& name, const VariantPath& path, int64_t length) const;
  ValueRange Range() const;

  /// Nothing if the path is missing throughout.
  std::optional<ArrayNode> values;
  /// Of the Variant and the objects on the way.
  std::vector<ArrayNode> validities;
};

}  // namespace varlake::vortex
