#pragma once

#include <cstdint>

#include "varlake/vortex/write/bitmap.h"
#include "varlake/vortex/write/node.h"
#include "varlake/vortex/write/repetition.h"

namespace varlake::vortex {

/// Adds the values that do not fit an encoding, if there are any, as a field of its metadata and as
/// two children.
void AddPatches(Node& node, uint32_t field, Picked exceptions, PType type);

/// For an array without a validity. The Rust reader can take a row with a patch for valid, whatever
/// the validity of the array or of a struct above it says.
void DropPatchesOfAbsentRows(Node& node, const Bitmap& present);

}  // namespace varlake::vortex
