#include "varlake/storage/ticker.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <system_error>
#include <tuple>

#include "varlake/storage/descriptor.h"
#include "varlake/util/parallel.h"

namespace varlake {
namespace {

// Built against an old C library, a condition variable would wait by the time of day.
void TickUntil(const std::stop_token& stop, std::chrono::milliseconds period,
               const std::function<void()>& tick) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor listener(ends[0], "a pipe");
  const Descriptor bell(ends[1], "a pipe");
  const std::stop_callback ring(stop, [&] { std::ignore = write(bell.number(), "", 1); });
  pollfd rung{.fd = listener.number(), .events = POLLIN};
  while (!stop.stop_requested()) {
    if (poll(&rung, 1, static_cast<int>(period.count())) != 0) continue;
    std::ignore = CatchExceptions([&] {
      tick();
      return Status::OK();
    });
  }
}

}  // namespace

std::jthread StartTicker(std::chrono::milliseconds period, std::function<void()> tick) {
  try {
    return std::jthread(TickUntil, period, std::move(tick));
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace varlake
