#pragma once

#include <vector>

#include "varlake/table/snapshot.h"

namespace varlake {

/// Vortex has no checksums of its own, and a rewrite would give damaged values a new one. So this
/// compares such base files with the checksums in their commits.
Status CheckVortexBases(const Snapshot& table, const std::vector<const hudi::FileSlice*>& slices,
                        int threads);

}  // namespace varlake
