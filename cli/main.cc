#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "command.h"
#include "console.h"
#include "display_text.h"

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

/// Allocates nothing, as memory may be what ran out.
int Fail(const char* message, int exit_status) {
  std::fprintf(stderr, "varlake: %s\n", message);
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) {
  // These become errors from write(), so that everything unwinds.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
#ifdef __linux__
  // Arrow's allocator asks for huge pages and half fills them. That adds a quarter to a load's
  // memory, and on a virtual machine that hands free memory back, to its time as well.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
#endif
  try {
    const arrow::Status status = varlake::cli::RunCommandLine(argc, argv);
    if (status.ok() || varlake::cli::IsClosedPipe(status)) return 0;
    return Fail(varlake::cli::WithoutControls(status.message()).c_str(),
                varlake::IsUsageError(status) ? kWrongUsage : kFailed);
  } catch (const std::bad_alloc&) {
    return Fail("out of memory; try a lower --memory-limit or fewer --threads", kFailed);
  } catch (const std::exception& error) {
    return Fail(error.what(), kFailed);
  } catch (...) {
    return Fail("stopped by an unknown exception", kFailed);
  }
}
