#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

/// An object's field name, or an array's index.
using PathStep = std::variant<std::string, uint32_t>;
using VariantPath = std::vector<PathStep>;

/// Parses the path of Spark's variant_get: `$`, then `.name`, `['name']`, `["name"]` or `[0]`.
/// Fails with INVALID_VARIANT_GET_PATH.
Result<VariantPath> ParseJsonPath(std::string_view text);

/// Like ParseJsonPath(), but the leading `$.` may be left out: `a.b[0]`, `$["odd.name"].b`.
Result<VariantPath> ParsePath(std::string_view text);

/// Text that ParseJsonPath() reads back: `$.a["odd.name"][0]`.
std::string PathToString(std::span<const PathStep> path);

/// The value at a path. Nothing if it is missing or a step meets the wrong kind of value.
Result<std::optional<VariantValue>> FindPath(const VariantMetadata& metadata, VariantValue root,
                                             std::span<const PathStep> path);

}  // namespace varlake
