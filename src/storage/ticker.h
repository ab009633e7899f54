#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace varlake {

/// Calls `tick` after each `period`, until the thread is destroyed. Setting the clock has no effect
/// on it. If no thread can be started there are no ticks, which to others looks like a pause.
std::jthread StartTicker(std::chrono::milliseconds period, std::function<void()> tick);

}  // namespace varlake
