#pragma once

#include <arrow/type_fwd.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "varlake/util/error.h"

namespace varlake {

/// Runs tasks on several threads and gives their batches in the order of the tasks.
///
/// Work ahead of the consumer stops at a memory budget. An error takes its place in that order, so
/// what comes before it does not depend on timing.
class BatchStream {
 public:
  /// False once no more batches are wanted.
  using Emit = std::function<bool(std::shared_ptr<arrow::RecordBatch>)>;
  using Task = std::function<Status(const Emit&)>;

  /// `next_task` is called by one thread at a time, and gives an empty task at the end.
  BatchStream(int threads, int64_t memory_budget, std::function<Result<Task>()> next_task);
  ~BatchStream();

  /// Null at the end.
  Result<std::shared_ptr<arrow::RecordBatch>> Next();

  /// Waits for the threads to stop.
  void Cancel();

 private:
  struct Output {
    std::deque<std::pair<std::shared_ptr<arrow::RecordBatch>, int64_t>> batches;
    bool done = false;
    Status status;
  };

  void Work();
  bool Push(Output& output, std::shared_ptr<arrow::RecordBatch> batch);

  const int64_t memory_budget_;
  const size_t most_tasks_;

  /// Held while a task is made, so that outputs line up as tasks do.
  std::mutex task_mutex_;
  std::function<Result<Task>()> next_task_;

  std::mutex mutex_;
  std::condition_variable has_output_;
  std::condition_variable has_room_;
  std::deque<Output> outputs_;
  int64_t queued_bytes_ = 0;
  bool no_more_tasks_ = false;
  bool cancelled_ = false;

  std::vector<std::jthread> workers_;
};

}  // namespace varlake
