#pragma once

#include <optional>

namespace varlake {

/// The outcome of a conversion that succeeded, perhaps by rounding or cutting something off.
template <typename T>
struct Converted {
  T value;
  bool exact = true;
};

/// Nothing if the value does not convert at all.
template <typename T>
using Conversion = std::optional<Converted<T>>;

}  // namespace varlake
