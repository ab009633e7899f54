#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace varlake::vortex {

/// Stands in for a random number, so that the same rows always give the same file.
inline uint64_t Scramble(uint64_t value) {
  value = (value + 1) * 0x9E3779B97F4A7C15;
  value = (value ^ value >> 32) * 0xD1B54A32D192ED03;
  return value ^ value >> 32;
}

/// One row from each of `count` equal parts, or all rows. A fixed stride would meet periodic data
/// always in the same phase.
inline std::vector<uint32_t> SampleRows(size_t rows, size_t count, uint64_t seed = 0) {
  std::vector<uint32_t> sample(std::min(rows, count));
  for (size_t i = 0, start = 0; i < sample.size(); ++i) {
    const size_t end = (i + 1) * rows / sample.size();
    sample[i] = start + ((Scramble(i + (seed << 32)) >> 32) * (end - start) >> 32);
    start = end;
  }
  return sample;
}

/// How often values came up in a sample.
class Frequencies {
 public:
  /// `keys` stand for the sampled values: equal where those are.
  explicit Frequencies(const std::vector<uint64_t>& keys);

  uint64_t top() const { return top_; }
  double top_share() const { return static_cast<double>(top_count_) / static_cast<double>(size_); }

  /// A guess at the distinct values among the `rows` that were sampled from.
  double Distinct(size_t rows) const;

 private:
  size_t size_;
  uint64_t top_ = 0;
  size_t top_count_ = 0;
  size_t distinct_ = 0;
  size_t once_ = 0;
  size_t twice_ = 0;
};

}  // namespace varlake::vortex
