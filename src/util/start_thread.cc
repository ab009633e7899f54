#include "varlake/util/start_thread.h"

#include <pthread.h>
#include <sched.h>

#include <future>

#include "varlake/util/storage_options.h"

namespace varlake {

std::jthread StartThread([[maybe_unused]] int distance, std::function<void()> work) {
  if (!CurrentStorageOptions().empty()) {
    work = [options = CurrentStorageOptions(), inner = std::move(work)] {
      const StorageScope scope(options);
      inner();
    };
  }
#ifdef __linux__
  cpu_set_t allowed;
  int core = sched_getcpu();
  if (core >= 0 && sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    for (int left = distance % CPU_COUNT(&allowed); left > 0;) {
      core = (core + 1) % CPU_SETSIZE;
      if (CPU_ISSET(core, &allowed)) --left;
    }
    std::promise<void> placed;
    std::jthread thread([allowed, ready = placed.get_future(), work = std::move(work)] {
      ready.wait();
      sched_setaffinity(0, sizeof(allowed), &allowed);
      work();
    });
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    CPU_SET(core, &chosen);
    pthread_setaffinity_np(thread.native_handle(), sizeof(chosen), &chosen);
    placed.set_value();
    return thread;
  }
#endif
  return std::jthread(std::move(work));
}

}  // namespace varlake
