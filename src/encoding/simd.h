#pragma once

#include <atomic>
#include <cstdint>

// One loop, compiled for several instruction sets and chosen when it runs.

namespace varlake {

enum class SimdLevel : uint8_t { kBaseline, kAvx2, kAvx512 };

/// The best that this processor has, unless a test has lowered it.
std::atomic<SimdLevel>& ActiveSimdLevel();

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten]] auto RunWithAvx2(Loop loop) {
  return loop();
}

template <typename Loop>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt"), gnu::flatten]] auto
RunWithAvx512(Loop loop) {
  return loop();
}
#endif

/// `loop` should capture by value, or the compiler must assume that its stores change the captures.
template <typename Loop>
auto Vectorized(Loop loop) {
#ifdef __x86_64__
  const SimdLevel level = ActiveSimdLevel().load(std::memory_order_relaxed);
  if (level == SimdLevel::kAvx512) return RunWithAvx512(loop);
  if (level == SimdLevel::kAvx2) return RunWithAvx2(loop);
#endif
  return loop();
}

}  // namespace varlake
