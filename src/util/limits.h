#pragma once

#include <cstddef>

namespace varlake {

/// Objects and arrays inside one another, in JSON and in a Variant. Spark's limit too.
inline constexpr int kMaxDepth = 1000;

/// One line of input, and so nearly one Variant. Spark's limit for a Variant is the same.
inline constexpr size_t kMaxDocumentBytes = size_t{128} << 20;

}  // namespace varlake
