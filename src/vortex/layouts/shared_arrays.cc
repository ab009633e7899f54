#include "varlake/vortex/layouts/shared_arrays.h"

#include <algorithm>

namespace varlake::vortex {

std::shared_ptr<SharedArray> SharedArrays::Find(const void* layout, std::string way,
                                                int64_t stored_bytes) {
  const std::scoped_lock lock(mutex_);
  if (arrays_.size() >= size_to_sweep_) {
    std::erase_if(arrays_, [](const auto& entry) { return entry.second.expired(); });
    size_to_sweep_ = 2 * arrays_.size() + 16;
  }
  std::weak_ptr<SharedArray>& known = arrays_[{layout, std::move(way)}];
  if (auto array = known.lock()) return array;
  auto array = std::make_shared<SharedArray>();
  // Even a small segment may have kept some decoded rows.
  constexpr int64_t kLeastBytes = 32 << 10;
  array->stored_bytes = std::max(stored_bytes, kLeastBytes);
  known = array;
  return array;
}

void RecentArrays::Keep(const std::vector<Pin>& pins) {
  constexpr int64_t kMostBytes = 16 << 20;
  const std::scoped_lock lock(mutex_);
  size_t added = 0;
  for (const Pin& pin : pins) {
    if (const auto found = std::ranges::find(arrays_, pin.array); found != arrays_.end()) {
      bytes_ -= pin.array->stored_bytes;
      arrays_.erase(found);
    }
    if (!pin.continues) continue;
    arrays_.push_back(pin.array);
    bytes_ += pin.array->stored_bytes;
    ++added;
  }
  // Those just added stay whatever their size: they were in memory together a moment ago.
  while (bytes_ > kMostBytes && added != 0 && arrays_.size() > added) {
    bytes_ -= arrays_.front()->stored_bytes;
    arrays_.pop_front();
  }
}

}  // namespace varlake::vortex
