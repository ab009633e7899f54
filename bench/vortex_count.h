#pragma once

#include <arrow/result.h>

#include <string>

#include "jobs.h"

namespace varlake::bench {

/// Opens the Vortex file `setting.table` and counts the rows whose first column equals `text`.
/// Gives that count, the wall time, and by how many bytes the process grew at most. The code is
/// first brought into memory on the small file `setting.scratch`.
arrow::Result<Samples> CountVortex(const Setting& setting, const std::string& text);

}  // namespace varlake::bench
