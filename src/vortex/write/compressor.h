#pragma once

#include "varlake/vortex/write/column.h"
#include "varlake/vortex/write/node.h"

// The sampling compressor. For each array it guesses, from statistics and a sample, what each
// encoding would take, encodes it in the most promising one, and does the same for that encoding's
// children.

namespace varlake::vortex {

Node CompressLeaf(const Leaf& leaf);
Node CompressColumn(const Column& column);

}  // namespace varlake::vortex
