#pragma once

#include "varlake/c_api.h"
#include "varlake/util/error.h"

namespace varlake {

/// What C returns for a status, and what decides the class of Python's exception.
VarlakeStatus KindOf(const Status& status);

}  // namespace varlake
