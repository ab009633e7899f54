#include "vortex_count.h"

#include <arrow/scalar.h>
#include <sys/prctl.h>

#include <fstream>

#include "varlake/vortex.h"

namespace varlake::bench {
namespace {

arrow::Result<int64_t> Count(const std::string& path, const std::string& text) {
  ARROW_ASSIGN_OR_RAISE(const VortexFile file, VortexFile::Open(path));
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr column, file.Column(0));
  ARROW_ASSIGN_OR_RAISE(const LazyArrayPtr matches,
                        column->Compare(LazyArray::Comparison::kEqual, arrow::MakeScalar(text)));
  return matches->CountTrue();
}

arrow::Result<double> StatusBytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == name && status >> kibibytes) return kibibytes * 1024;
  }
  return arrow::Status::IOError("the process has no ", name);
}

}  // namespace

arrow::Result<Samples> CountVortex(const Setting& setting, const std::string& text) {
  // As in the command. Memory would otherwise grow in steps of 2 MiB.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  ARROW_RETURN_NOT_OK(Count(setting.scratch, text));
  if (!(std::ofstream("/proc/self/clear_refs") << 5 << std::flush)) {
    return arrow::Status::IOError("cannot reset the peak memory");
  }
  ARROW_ASSIGN_OR_RAISE(const double before, StatusBytes("VmRSS:"));
  const double start = Now(kWall);
  ARROW_ASSIGN_OR_RAISE(const int64_t count, Count(setting.table, text));
  const double wall = Now(kWall) - start;
  ARROW_ASSIGN_OR_RAISE(const double peak, StatusBytes("VmHWM:"));
  return Samples{
      {"count", {static_cast<double>(count)}}, {"wall", {wall}}, {"memory", {peak - before}}};
}

}  // namespace varlake::bench
