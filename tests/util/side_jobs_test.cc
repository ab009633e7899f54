#include "varlake/util/side_jobs.h"

#include <atomic>
#include <future>
#include <thread>

#include "support/assertions.h"

namespace varlake::test {
namespace {

/// A helper that came before the task began has left, so this tries until one stays.
Status RunWithHelper(const std::function<Status(SideJobs&)>& task) {
  std::optional<Status> outcome;
  while (!outcome) {
    ARROW_RETURN_NOT_OK(ParallelForWithHelp(1, 2, [&](int64_t /*index*/) {
      SideJobs jobs;
      for (int tries = 0; tries < 1000 && !jobs.AreWanted(); ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      if (jobs.AreWanted()) outcome = task(jobs);
      return Status::OK();
    }));
  }
  return *outcome;
}

TEST(SideJobs, RunOnAnIdleThreadWhileTheirTaskGoesOn) {
  std::promise<std::thread::id> runner;
  EXPECT_OK(RunWithHelper([&](SideJobs& jobs) {
    jobs.Add([&] {
      runner.set_value(std::this_thread::get_id());
      return Status::OK();
    });
    EXPECT_NE(runner.get_future().get(), std::this_thread::get_id());
    return jobs.Finish();
  }));
}

TEST(SideJobs, AllRunAndGiveTheErrorOrExceptionOfOne) {
  std::atomic<int> done = 0;
  const Status status = RunWithHelper([&](SideJobs& jobs) {
    for (int i = 0; i < 500; ++i) {
      jobs.Add([&, i] {
        ++done;
        if (i == 7) throw std::runtime_error("thrown");
        return Status::OK();
      });
    }
    return jobs.Finish();
  });
  EXPECT_ERROR(status, "thrown");
  EXPECT_EQ(done, 500);
}

TEST(SideJobs, AreNotWantedOnOneThreadOrOutsideATask) {
  EXPECT_FALSE(SideJobs().AreWanted());
  EXPECT_OK(ParallelForWithHelp(3, 1, [](int64_t /*index*/) {
    EXPECT_FALSE(SideJobs().AreWanted());
    return Status::OK();
  }));
}

TEST(ParallelForWithHelp, RunsEachTaskOnceAndEndsAtAnError) {
  for (const int count : {0, 1, 5, 100}) {
    std::vector<std::atomic<int>> runs(count);
    ASSERT_OK(ParallelForWithHelp(count, 4, [&](int64_t index) {
      ++runs[index];
      return Status::OK();
    }));
    for (const std::atomic<int>& times : runs) EXPECT_EQ(times, 1);
  }
  const auto fail_last = [](int64_t index) {
    return index == 2 ? Status::Invalid("the last") : Status::OK();
  };
  EXPECT_ERROR(ParallelForWithHelp(3, 4, fail_last), "the last");
}

}  // namespace
}  // namespace varlake::test
