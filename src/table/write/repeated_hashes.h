#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace varlake {

/// What RowsWithRepeatedHashes() takes at most for each hash, that included.
inline constexpr int64_t kBytesToSiftHash = 24;

/// The ascending places of all hashes that occur again. Where many do, some others come with them.
std::vector<int64_t> RowsWithRepeatedHashes(std::span<const uint64_t> hashes);

}  // namespace varlake
