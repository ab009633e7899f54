#pragma once

#include <cstddef>
#include <cstdint>

namespace varlake {

/// Objects and arrays inside one another, in JSON and in a Variant. Spark's limit too.
inline constexpr int kMaxDepth = 1000;

/// One line of input, and so nearly one Variant. Spark's limit for a Variant is the same.
inline constexpr size_t kMaxDocumentBytes = size_t{128} << 20;

/// Of a memory limit that a user gives. Less is megabytes with the unit forgotten, and would make
/// row groups of single rows.
inline constexpr int64_t kLeastMemoryLimit = 1'000'000;

}  // namespace varlake
