#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace varlake {

/// The Kafka message keys, by their hashes, whose last change event was a delete. A tombstone only
/// repeats such a delete, and unlike it has no position that would make a replay harmless.
///
/// Chunks are parsed side by side, but count in their order. Thread-safe.
class RecentDeletes {
 public:
  enum class Message : uint8_t { kRow, kDelete, kTombstone };
  using Messages = std::vector<std::pair<uint64_t, Message>>;

  /// Starts from what an earlier one gave as Unanswered().
  explicit RecentDeletes(std::string_view unanswered);

  /// Once for each chunk from 0 on, even one that fails.
  void Add(int64_t chunk, Messages messages);
  /// Expects chunk 0 next.
  void StartOver() { next_chunk_ = 0; }

  /// As of the start of `chunk`. Waits for those before it.
  bool Has(int64_t chunk, uint64_t key);

  /// The last few whose tombstones have yet to come, as text.
  std::string Unanswered() const;

 private:
  struct Delete {
    uint64_t key = 0;
    bool is_answered = false;
  };

  void Apply(uint64_t key, Message message);

  std::mutex mutex_;
  std::condition_variable advanced_;
  std::map<int64_t, Messages> early_;
  int64_t next_chunk_ = 0;
  /// Oldest first.
  std::deque<Delete> deletes_;
  std::unordered_map<uint64_t, Delete*> latest_;
};

}  // namespace varlake
