#pragma once

#include <arrow/result.h>

#include <string>

#include "timing.h"

// The parts of the benchmark that are timed inside one process. Each job checks its answers.

namespace varlake::bench {

struct Setting {
  int threads = 1;
  int repeats = 1;
  std::string table;
  /// A file that the job may write.
  std::string scratch;
};

/// CPU time of the least that a load must do: parse `events`, and write the finished columns.
arrow::Result<Samples> LoadYardstick(const Setting& setting, const std::string& events);

/// Wall time of scanning one expression, and of Arrow reading the same values as a plain column.
arrow::Result<Samples> Extract(const Setting& setting, const std::string& expression);

/// Wall time of scanning whole documents under each policy, and the sum of their JSON's CRC-32s.
arrow::Result<Samples> Documents(const Setting& setting);

/// CPU time of Unshred() alone under each policy, so that decoding does not dilute their cost.
arrow::Result<Samples> Policies(const Setting& setting);

}  // namespace varlake::bench
