#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"

namespace varlake::expr {

/// A usage error: the cause, then the source around byte `position` with a caret under it.
Status ErrorAt(std::string_view source, size_t position, std::string_view cause);

/// The name that `mistyped` most likely stands for, if any is close.
std::optional<std::string> NearestName(std::string_view mistyped,
                                       const std::vector<std::string>& names);

/// "did you mean 'x'?", or else the choices.
std::string Suggestion(std::string_view mistyped, const std::vector<std::string>& names);

}  // namespace varlake::expr
