#pragma once

#include "varlake/util/error.h"

// The failures of a change after which its maker must not simply give up.

namespace varlake {

/// Another writer took the lock, or got there first. The change did not happen, and can be made
/// again from a fresh look at the table.
Status AsOvertaken(const Status& status);
bool IsOvertaken(const Status& status);

/// The change may have happened, or may still happen. It must be neither undone nor repeated.
Status AsOutcomeUnknown(const Status& status);
bool IsOutcomeUnknown(const Status& status);

}  // namespace varlake
