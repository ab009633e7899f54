#pragma once

#include <chrono>
#include <memory>
#include <string_view>
#include <vector>

#include "command.h"
#include "varlake/upkeep_options.h"

namespace varlake::cli {

std::unique_ptr<Command> MakeCompactCommand();
std::unique_ptr<Command> MakeClusterCommand();
std::unique_ptr<Command> MakeCleanCommand();

/// `90s`, `30m`, `12h`, `7d` or `0`.
Result<std::chrono::seconds> ParseDuration(std::string_view text);

/// Adds the flags that say what runs by itself after a write.
void AddUpkeepArguments(UpkeepOptions& options, std::vector<Argument>& arguments);

}  // namespace varlake::cli
