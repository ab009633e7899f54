#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <string>

#include "varlake/shredding/infer.h"

namespace varlake {

/// As many Variants as a writer infers a layout from, spread over a stream of unknown length: those
/// with the lowest tickets. So the order in which threads offer them does not matter. Thread-safe.
class VariantSample {
 public:
  explicit VariantSample(int64_t memory) : room_(memory) {}

  /// Tickets are hashes of where a value stands.
  void Offer(uint64_t ticket, const Variant& variant) {
    if (ticket < bound_.load(std::memory_order_relaxed)) Keep(ticket, variant);
  }

  /// After the last Offer().
  Status AddTo(LayoutSampler& sampler) const;

 private:
  void Keep(uint64_t ticket, const Variant& variant);

  std::atomic<uint64_t> bound_ = std::numeric_limits<uint64_t>::max();
  std::mutex mutex_;
  int64_t room_;
  /// Metadata and value.
  std::map<uint64_t, std::pair<std::string, std::string>> kept_;
};

}  // namespace varlake
