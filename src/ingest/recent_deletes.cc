#include "varlake/ingest/recent_deletes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ranges>

namespace varlake {
namespace {

/// A tombstone is the next message of its partition, so only other partitions come between.
constexpr size_t kMostDeletes = 100'000;
constexpr size_t kMostUnanswered = 100;
constexpr size_t kKeyDigits = 16;

}  // namespace

RecentDeletes::RecentDeletes(std::string_view unanswered) {
  for (; unanswered.size() >= kKeyDigits; unanswered.remove_prefix(kKeyDigits)) {
    uint64_t key = 0;
    std::from_chars(unanswered.begin(), unanswered.begin() + kKeyDigits, key, 16);
    Apply(key, Message::kDelete);
  }
}

void RecentDeletes::Add(int64_t chunk, Messages messages) {
  const std::scoped_lock lock(mutex_);
  early_.emplace(chunk, std::move(messages));
  for (; early_.contains(next_chunk_); early_.erase(next_chunk_++)) {
    for (const auto& [key, message] : early_[next_chunk_]) Apply(key, message);
  }
  advanced_.notify_all();
}

bool RecentDeletes::Has(int64_t chunk, uint64_t key) {
  std::unique_lock lock(mutex_);
  advanced_.wait(lock, [&] { return next_chunk_ == chunk; });
  return latest_.contains(key);
}

std::string RecentDeletes::Unanswered() const {
  std::vector<uint64_t> keys;
  for (const Delete& one : std::views::reverse(deletes_)) {
    if (keys.size() == kMostUnanswered) break;
    if (!one.is_answered) keys.push_back(one.key);
  }
  std::ranges::reverse(keys);
  return fmt::format("{:016x}", fmt::join(keys, ""));
}

void RecentDeletes::Apply(uint64_t key, Message message) {
  if (const auto known = latest_.find(key); known != latest_.end()) {
    known->second->is_answered = true;
    if (message != Message::kTombstone) latest_.erase(known);
  }
  if (message != Message::kDelete) return;
  latest_[key] = &deletes_.emplace_back(Delete{key});
  if (deletes_.size() <= kMostDeletes) return;
  const auto oldest = latest_.find(deletes_.front().key);
  if (oldest != latest_.end() && oldest->second == &deletes_.front()) latest_.erase(oldest);
  deletes_.pop_front();
}

}  // namespace varlake
