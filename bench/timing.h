#pragma once

#include <arrow/result.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace varlake::bench {

/// For each name, one number a round. Times are in seconds.
using Samples = std::map<std::string, std::vector<double>>;
using Contenders = std::vector<std::pair<std::string, std::function<arrow::Status()>>>;

inline constexpr clockid_t kWall = CLOCK_MONOTONIC;
inline constexpr clockid_t kCpu = CLOCK_PROCESS_CPUTIME_ID;

inline double Now(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// Each round starts with another contender, so that none always inherits the same caches.
inline arrow::Result<Samples> TimeInTurn(clockid_t clock, int repeats, Contenders contenders) {
  Samples samples;
  for (int round = 0; round < repeats; ++round) {
    for (const auto& [name, work] : contenders) {
      const double start = Now(clock);
      ARROW_RETURN_NOT_OK(work());
      samples[name].push_back(Now(clock) - start);
    }
    std::ranges::rotate(contenders, contenders.begin() + 1);
  }
  return samples;
}

}  // namespace varlake::bench
