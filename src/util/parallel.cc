#include "varlake/util/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "varlake/util/start_thread.h"
#include "varlake/util/stopping.h"

namespace varlake {

int ThreadCount(int wanted) {
  if (wanted > 0) return wanted;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

Status CatchExceptions(const std::function<Status()>& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return Status::OutOfMemory("out of memory; try fewer threads or a lower memory limit");
  } catch (const std::exception& error) {
    return Status::UnknownError(error.what());
  }
}

Status RunWorkers(int threads, const std::function<Status(int)>& work) {
  std::vector<Status> outcomes(std::max(threads, 1));
  const auto run = [&, token = CurrentStopToken()](int worker) {
    const StopScope scope(token);
    outcomes[worker] = CatchExceptions([&] { return work(worker); });
  };
  {
    std::vector<std::jthread> others;
    for (int worker = 1; worker < threads; ++worker) {
      try {
        others.push_back(StartThread(worker, [&run, worker] { run(worker); }));
      } catch (const std::system_error&) {
        break;  // Workers share their work, so fewer of them still finish it.
      }
    }
    run(0);
  }
  for (const Status& outcome : outcomes) ARROW_RETURN_NOT_OK(outcome);
  return Status::OK();
}

Status ParallelFor(int64_t count, int threads, const std::function<Status(int64_t, int)>& task) {
  std::atomic<int64_t> next = 0;
  return RunWorkers(static_cast<int>(std::min<int64_t>(threads, count)), [&](int worker) {
    for (int64_t index = next++; index < count; index = next++) {
      Status status = CheckNotStopped();
      if (status.ok()) status = CatchExceptions([&] { return task(index, worker); });
      if (status.ok()) continue;
      next = count;
      return status;
    }
    return Status::OK();
  });
}

}  // namespace varlake
