#pragma once

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>

#include "varlake/util/stopping.h"

namespace varlake::s3 {

/// Waits that double, and are partly random so that rivals do not return together.
class Backoff {
 public:
  explicit Backoff(std::chrono::milliseconds longest) : longest_(longest) {}

  /// Cancelled if the thread is asked to stop.
  Status Wait() {
    constexpr std::chrono::milliseconds kStep(50);
    auto left = next_ / 2 + next_ * (std::random_device()() % 100) / 200;
    next_ = std::min(2 * next_, longest_);
    for (; left.count() > 0; left -= kStep) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      std::this_thread::sleep_for(std::min(left, kStep));
    }
    return Status::OK();
  }

 private:
  std::chrono::milliseconds longest_;
  std::chrono::milliseconds next_{40};
};

}  // namespace varlake::s3
