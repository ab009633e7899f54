#include "varlake/util/side_jobs.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <tuple>
#include <utility>

#include "varlake/util/parallel.h"

namespace varlake {

/// The threads of one ParallelForWithHelp().
class Crew {
 public:
  static thread_local Crew* of_thread;

  Status RunTask(const std::function<Status()>& task) {
    Change([&] { ++running_tasks_; });
    Crew* const outer = std::exchange(of_thread, this);
    Status status = CatchExceptions(task);
    of_thread = outer;
    Change([&] { --running_tasks_; });
    return status;
  }

  void Help() {
    std::unique_lock lock(mutex_);
    ++helpers_;
    WorkWhile(lock, [&] { return running_tasks_ != 0; });
    --helpers_;
  }

  bool WantsJobs() {
    // Jobs come in bursts, and each holds some memory.
    constexpr size_t kMostJobsOfHelper = 32;
    const std::scoped_lock lock(mutex_);
    return jobs_.size() < helpers_ * kMostJobsOfHelper;
  }

  void Add(SideJobs& owner, std::function<Status()> work) {
    Change([&] {
      jobs_.push_back({&owner, std::move(work)});
      ++owner.unfinished_;
    });
  }

  Status Finish(SideJobs& owner) {
    std::unique_lock lock(mutex_);
    WorkWhile(lock, [&] { return owner.unfinished_ != 0; });
    return owner.error_;
  }

 private:
  struct Job {
    SideJobs* owner;
    std::function<Status()> work;
  };

  template <typename Step>
  void Change(Step step) {
    const std::scoped_lock lock(mutex_);
    step();
    changed_.notify_all();
  }

  template <typename Condition>
  void WorkWhile(std::unique_lock<std::mutex>& lock, Condition goes_on) {
    while (goes_on()) {
      if (jobs_.empty()) {
        changed_.wait(lock);
        continue;
      }
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      const Status status = CatchExceptions(job.work);
      job.work = nullptr;
      lock.lock();
      job.owner->error_ &= status;
      if (--job.owner->unfinished_ == 0) changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  int64_t running_tasks_ = 0;
  size_t helpers_ = 0;
};

thread_local Crew* Crew::of_thread = nullptr;

Status ParallelForWithHelp(int64_t count, int threads, const std::function<Status(int64_t)>& task) {
  // Helping is a task too, which comes after all others. One task keeps only so many busy.
  constexpr int64_t kHelpersOfTask = 3;
  const int64_t helpers = std::min<int64_t>(std::max(threads - 1, 0), kHelpersOfTask * count);
  Crew crew;
  return ParallelFor(count + helpers, threads, [&](int64_t index, int /*worker*/) {
    if (index < count) return crew.RunTask([&] { return task(index); });
    crew.Help();
    return Status::OK();
  });
}

SideJobs::SideJobs() : crew_(Crew::of_thread) {}

SideJobs::~SideJobs() { std::ignore = Finish(); }

bool SideJobs::AreWanted() const { return crew_ != nullptr && crew_->WantsJobs(); }

void SideJobs::Add(std::function<Status()> job) { crew_->Add(*this, std::move(job)); }

Status SideJobs::Finish() { return crew_ != nullptr ? crew_->Finish(*this) : Status::OK(); }

}  // namespace varlake
