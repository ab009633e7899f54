#include "varlake/vortex/write/strings.h"

#include <algorithm>

#include "varlake/vortex/write/sampling.h"

namespace varlake::vortex {

void StringList::AddAll(const char* base, std::span<const int32_t> offsets) {
  const uint32_t shift = bytes_.size() - offsets.front();
  const size_t size = offsets.back() - offsets.front();
  bytes_.Reserve(size + Strings::kOverread);
  if (size != 0) bytes_.Append({base + offsets.front(), size});
  const size_t first = offsets_.size() - 1;
  offsets_.resize(first + offsets.size());
  std::ranges::transform(offsets, &offsets_[first], [=](uint32_t end) { return end + shift; });
}

std::vector<std::string_view> SampleText(Strings strings, size_t bytes, uint64_t seed) {
  constexpr size_t kWindow = 256;
  const size_t total = strings.bytes().size();
  const auto offsets = strings.offsets;
  std::vector<std::string_view> sample;
  // Windows are of bytes and not of rows, so that a row weighs as much as it is long.
  const auto row_at = [&](size_t position) {
    return std::ranges::upper_bound(offsets, position) - 1;
  };
  const auto edge = [&](size_t window) -> size_t {
    const size_t position = offsets[0] + std::min(window * kWindow, total);
    const size_t row_start = *row_at(position);
    return position - row_start < kWindow ? row_start : position;
  };
  for (const size_t window :
       SampleRows((total + kWindow - 1) / kWindow, bytes / kWindow + 1, seed)) {
    size_t start = edge(window);
    const size_t end = edge(window + 1);
    for (auto row = row_at(start); start < end; ++row) {
      const size_t stop = std::min<size_t>(end, row[1]);
      if (stop != start) sample.emplace_back(strings.base + start, stop - start);
      start = stop;
    }
  }
  for (size_t i = sample.size(); i > 1; --i) std::swap(sample[i - 1], sample[Scramble(i) % i]);
  return sample;
}

}  // namespace varlake::vortex
