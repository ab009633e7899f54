#pragma once

#include <stop_token>

#include "varlake/stop.h"
#include "varlake/util/error.h"

namespace varlake {

/// That of this thread's innermost StopScope. The threads of RunWorkers() share their caller's.
const std::stop_token& CurrentStopToken();

/// Cancelled once that token is asked to stop. ParallelFor() asks before each task, and so should
/// any other long loop.
Status CheckNotStopped();

}  // namespace varlake
