#pragma once

#include <cstdint>
#include <functional>

#include "varlake/util/error.h"

// Long tasks seldom end together, least of all on shared cores. So a thread that finds none left
// takes small jobs off the others.

namespace varlake {

class Crew;

/// ParallelFor(), whose tasks can hand SideJobs to the threads that have none.
Status ParallelForWithHelp(int64_t count, int threads, const std::function<Status(int64_t)>& task);

/// The jobs that one task hands over. It belongs to that task's thread, and ends before the task.
class SideJobs {
 public:
  SideJobs();
  SideJobs(const SideJobs&) = delete;
  SideJobs& operator=(const SideJobs&) = delete;
  ~SideJobs();

  /// Whether a thread is free, and has few jobs waiting. Never outside ParallelForWithHelp().
  bool AreWanted() const;

  /// Only after AreWanted().
  void Add(std::function<Status()> job);

  /// Shares in the work until all of these are done. Gives the first error of any.
  Status Finish();

 private:
  friend class Crew;

  Crew* crew_;
  // Under the crew's lock.
  int64_t unfinished_ = 0;
  Status error_;
};

}  // namespace varlake
