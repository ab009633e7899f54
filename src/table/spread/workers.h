#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "varlake/util/error.h"

// A write that is spread over processes:
//
// 1. Workers stage their parts of the input, keep the rows as pieces, and report the keys.
// 2. The coordinator routes the rows as any write does, and cuts the files to write into tasks.
// 3. Workers deal the pieces to the tasks, and run those in folders where no reader looks.
// 4. The coordinator moves the files of one attempt at each task into the table, and commits.

namespace varlake {

/// Gives nothing at the end.
using Messages = std::function<Result<std::optional<std::string>>()>;

/// The coordinator's way to other processes, which may try anything any number of times.
struct Workers {
  /// How many tasks can run at once.
  int slots = 1;
  /// The first message of StagePart() for each part, in order.
  Messages reports;
  /// Deals each part by its route, if there are routes, and gives a result of RunTask() for each
  /// task.
  std::function<Result<std::vector<std::string>>(const std::vector<std::string>& routes,
                                                 const std::vector<std::string>& tasks)>
      run;
};

}  // namespace varlake
