#pragma once

#include <string>
#include <vector>

#include "varlake/table.h"
#include "varlake/util/error.h"

namespace varlake {

/// What one command did to a table: write `inputs`, or delete `where`.
struct ReplayStep {
  WriteOperation operation = WriteOperation::kUpsert;
  std::vector<std::string> inputs;
  std::string where;
};

/// From VerifyOptions::against. Neighbouring upserts become one step, and so does an overwrite with
/// all that came before it.
Result<std::vector<ReplayStep>> ParseReplaySteps(const std::vector<std::string>& against);

}  // namespace varlake
