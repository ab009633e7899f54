#pragma once

#include <arrow/result.h>

#include <span>
#include <string>

#include "jobs.h"

namespace varlake::bench {

/// Wall and CPU time of opening the Vortex file `setting.table` and reading it into Arrow. The
/// arguments are `scan SELECT WHERE` or `take ROW...`. The rows are left in the scratch file.
arrow::Result<Samples> ReadVortex(const Setting& setting, std::span<const std::string> arguments);

}  // namespace varlake::bench
