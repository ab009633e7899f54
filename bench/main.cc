// Runs one job for the benchmark's driver, and prints a line for each name with its samples.

#include <arrow/config.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <exception>

#include "jobs.h"
#include "life.h"
#include "vortex_count.h"
#include "vortex_read.h"
#include "vortex_write.h"

namespace varlake::bench {
namespace {

arrow::Result<Samples> RunJob(const std::vector<std::string>& arguments) {
  if (arguments.size() >= 5) {
    const std::string& job = arguments[0];
    const Setting setting{.threads = std::stoi(arguments[1]),
                          .repeats = std::stoi(arguments[2]),
                          .table = arguments[3],
                          .scratch = arguments[4]};
    const Paths rest = std::span(arguments).subspan(5);
    if (job == "documents") return Documents(setting);
    if (job == "policies") return Policies(setting);
    if (job == "yardstick" && rest.size() == 1) return LoadYardstick(setting, rest[0]);
    if (job == "extract" && rest.size() == 1) return Extract(setting, rest[0]);
    if (job == "write" && rest.size() >= 2) return Writes(setting, rest);
    if (job == "scan" && rest.size() > 2) return Scans(setting, rest[0], rest[1], rest.subspan(2));
    if (job == "open" && !rest.empty()) return Opens(setting, rest);
    if (job == "write-vortex" && rest.size() == 2) return WriteVortex(setting, rest[0], rest[1]);
    if (job == "count-vortex" && rest.size() == 1) return CountVortex(setting, rest[0]);
    if (job == "read-vortex" && !rest.empty()) return ReadVortex(setting, rest);
    if (job == "bytes" && rest.size() == 2) return BytesRead(setting, rest[0], rest[1]);
  }
  return arrow::Status::Invalid("expected JOB THREADS REPEATS TABLE SCRATCH ARGUMENT...");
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
