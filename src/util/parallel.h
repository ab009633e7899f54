#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "varlake/util/error.h"

namespace varlake {

/// `wanted`, or if that is 0, the cores that this process may run on.
int ThreadCount(int wanted);

/// Gives an exception, such as std::bad_alloc, as a status.
Status CatchExceptions(const std::function<Status()>& work);

/// Runs `work(worker)` once on each of `threads` threads, the caller's among them. Gives the error
/// of the first worker that has one.
Status RunWorkers(int threads, const std::function<Status(int worker)>& work);

/// Runs `task(index, worker)` for each index below `count`, starting them in order. After an error
/// no more are started.
Status ParallelFor(int64_t count, int threads,
                   const std::function<Status(int64_t index, int worker)>& task);

/// A result that the first thread to ask for it computes, while any others wait.
template <typename T>
class Lazy {
 public:
  template <typename Compute>
  Result<T*> Get(Compute compute) {
    const std::scoped_lock lock(mutex_);
    if (!result_) result_ = compute();
    ARROW_RETURN_NOT_OK(result_->status());
    return &result_->ValueUnsafe();
  }

 private:
  std::mutex mutex_;
  std::optional<Result<T>> result_;
};

}  // namespace varlake
