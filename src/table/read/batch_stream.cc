#include "varlake/table/read/batch_stream.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "varlake/util/parallel.h"
#include "varlake/util/start_thread.h"
#include "varlake/util/stopping.h"

namespace varlake {

BatchStream::BatchStream(int threads, int64_t memory_budget,
                         std::function<Result<Task>()> next_task)
    : memory_budget_(memory_budget),
      most_tasks_(static_cast<size_t>(threads) * 4),
      next_task_(std::move(next_task)) {
  workers_.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    try {
      workers_.push_back(StartThread(i + 1, [this] { Work(); }));
    } catch (const std::system_error&) {
      if (workers_.empty()) throw;
      break;
    }
  }
}

BatchStream::~BatchStream() { Cancel(); }

void BatchStream::Cancel() {
  {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
  }
  has_room_.notify_all();
  workers_.clear();
}

void BatchStream::Work() {
  while (true) {
    std::unique_lock task_lock(task_mutex_);
    std::unique_lock lock(mutex_);
    has_room_.wait(lock,
                   [&] { return cancelled_ || no_more_tasks_ || outputs_.size() < most_tasks_; });
    if (cancelled_ || no_more_tasks_) return;
    Output& output = outputs_.emplace_back();
    lock.unlock();

    Task task;
    Status status = CatchExceptions([&] { return next_task_().Value(&task); });
    if (task) {
      task_lock.unlock();
      status = CatchExceptions([&] {
        return task([&](std::shared_ptr<arrow::RecordBatch> batch) {
          return Push(output, std::move(batch));
        });
      });
    }
    lock.lock();
    no_more_tasks_ |= !task || !status.ok();
    output.status = std::move(status);
    output.done = true;
    has_output_.notify_one();
  }
}

bool BatchStream::Push(Output& output, std::shared_ptr<arrow::RecordBatch> batch) {
  const int64_t bytes = arrow::util::TotalBufferSize(*batch);
  std::unique_lock lock(mutex_);
  // The first task may always give a batch that the consumer is waiting for.
  has_room_.wait(lock, [&] {
    return cancelled_ || queued_bytes_ < memory_budget_ ||
           (&output == &outputs_.front() && output.batches.size() < 2);
  });
  if (cancelled_) return false;
  output.batches.emplace_back(std::move(batch), bytes);
  queued_bytes_ += bytes;
  if (&output == &outputs_.front()) has_output_.notify_one();
  return true;
}

Result<std::shared_ptr<arrow::RecordBatch>> BatchStream::Next() {
  const std::stop_token& stop = CurrentStopToken();
  const std::stop_callback wake(stop, [this] {
    const std::scoped_lock lock(mutex_);
    has_output_.notify_all();
  });
  std::unique_lock lock(mutex_);
  while (true) {
    has_output_.wait(lock, [&] {
      if (stop.stop_requested()) return true;
      if (outputs_.empty()) return no_more_tasks_ || cancelled_;
      return outputs_.front().done || !outputs_.front().batches.empty();
    });
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    if (cancelled_ || outputs_.empty()) return nullptr;
    Output& first = outputs_.front();
    has_room_.notify_all();
    if (!first.batches.empty()) {
      auto [batch, bytes] = std::move(first.batches.front());
      first.batches.pop_front();
      queued_bytes_ -= bytes;
      return batch;
    }
    ARROW_RETURN_NOT_OK(first.status);
    outputs_.pop_front();
  }
}

}  // namespace varlake
