#pragma once

#include <string>

#include "jobs.h"

namespace varlake::bench {

/// Wall and CPU time of writing the rows of an Arrow file, which are in memory, as Vortex.
arrow::Result<Samples> WriteVortex(const Setting& setting, const std::string& input,
                                   const std::string& output);

}  // namespace varlake::bench
