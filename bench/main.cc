// Runs one job for the benchmark's driver, and prints a line for each name with its samples.

#include <arrow/config.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <exception>

#include "jobs.h"

namespace varlake::bench {
namespace {

arrow::Result<Samples> RunJob(const std::vector<std::string>& arguments) {
  if (arguments.size() == 6) {
    const std::string& job = arguments[0];
    const Setting setting{.threads = std::stoi(arguments[1]),
                          .repeats = std::stoi(arguments[2]),
                          .table = arguments[3],
                          .scratch = arguments[4]};
    if (job == "yardstick") return LoadYardstick(setting, arguments[5]);
    if (job == "extract") return Extract(setting, arguments[5]);
    if (job == "documents") return Documents(setting);
    if (job == "policies") return Policies(setting);
  }
  return arrow::Status::Invalid("expected JOB THREADS REPEATS TABLE SCRATCH ARGUMENT");
}

int Run(const std::vector<std::string>& arguments) {
  if (arguments == std::vector<std::string>{"versions"}) {
    fmt::print("Arrow {}, {}\n", arrow::GetBuildInfo().version_string, __VERSION__);
    return 0;
  }
  const auto samples = RunJob(arguments);
  if (!samples.ok()) {
    fmt::print(stderr, "{}\n", samples.status().message());
    return 1;
  }
  for (const auto& [name, values] : *samples) fmt::print("{} {}\n", name, fmt::join(values, " "));
  return 0;
}

}  // namespace
}  // namespace varlake::bench

int main(int argc, char** argv) {
  try {
    return varlake::bench::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
