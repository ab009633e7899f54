#include "varlake/vortex/write/sampling.h"

#include "varlake/vortex/write/key_table.h"

namespace varlake::vortex {

Frequencies::Frequencies(const std::vector<uint64_t>& keys) : size_(keys.size()) {
  KeyTable counts(keys.size());
  for (const uint64_t key : keys) {
    const uint32_t count = ++counts[key];
    distinct_ += count == 1 ? 1 : 0;
    once_ += (count == 1 ? 1 : 0) - (count == 2 ? 1 : 0);
    twice_ += (count == 2 ? 1 : 0) - (count == 3 ? 1 : 0);
    if (count > top_count_) {
      top_count_ = count;
      top_ = key;
    }
  }
}

double Frequencies::Distinct(size_t rows) const {
  // Chao and Lin's estimate for sampling without replacement: the values that were seen once and
  // twice tell how many were not seen.
  const double share = static_cast<double>(size_) / static_cast<double>(rows);
  const auto once = static_cast<double>(once_);
  const auto twice = static_cast<double>(twice_);
  const double unseen =
      size_ == rows || once_ == 0 ? 0 : once * once / (2 * twice + once * share / (1 - share));
  return static_cast<double>(distinct_) + unseen;
}

}  // namespace varlake::vortex
