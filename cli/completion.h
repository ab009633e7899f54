#pragma once

#include <string>
#include <vector>

#include "command.h"

namespace varlake::cli {

/// Prints a script with which a shell completes `commands`. They must be filled in before it runs.
std::unique_ptr<Command> MakeCompletionCommand(const std::vector<Usage>& commands);

}  // namespace varlake::cli
