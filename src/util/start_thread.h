#pragma once

#include <functional>
#include <thread>

namespace varlake {

/// Starts a thread on the core that is `distance` after the caller's, and then lets it run on any.
///
/// Left alone, Linux may keep a new thread on its parent's core for longer than a short job lasts.
/// Throws std::system_error, as std::jthread does.
std::jthread StartThread(int distance, std::function<void()> work);

}  // namespace varlake
