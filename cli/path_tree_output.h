#pragma once

#include <arrow/type_fwd.h>

#include "varlake/util/error.h"

namespace varlake::cli {

/// Draws the rows that Paths() gives as a tree, on standard output.
Status PrintPathTree(const arrow::RecordBatch& paths);

}  // namespace varlake::cli
