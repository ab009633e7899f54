#pragma once

#include <memory>
#include <vector>

#include "command.h"
#include "varlake/upkeep_options.h"

namespace varlake::cli {

std::unique_ptr<Command> MakeCompactCommand();
std::unique_ptr<Command> MakeClusterCommand();
std::unique_ptr<Command> MakeCleanCommand();

/// Adds the flags that say what runs by itself after a write.
void AddUpkeepArguments(UpkeepOptions& options, std::vector<Argument>& arguments);

}  // namespace varlake::cli
