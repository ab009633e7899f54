#pragma once

#include <memory>
#include <string>
#include <vector>

#include "command.h"

namespace varlake::cli {

std::unique_ptr<Command> MakePathsCommand();
std::unique_ptr<Command> MakeVerifyCommand();

Argument PinArgument(std::vector<std::string>& pins);

}  // namespace varlake::cli
