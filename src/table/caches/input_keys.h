#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "varlake/expr/row_group.h"

namespace varlake {

/// Enough of an input's keys to tell most of a table's keys from them. Hashes are HashBytes().
/// Thread-safe, provided that all adding comes first.
class InputKeys {
 public:
  /// `count` keys will be added, repeats included.
  InputKeys(int64_t count, int64_t memory_budget);

  void Add(const arrow::StringArray& keys);

  int64_t count() const { return count_; }

  bool MayHave(uint64_t hash) const {
    return (words_[WordOf(hash)].load(std::memory_order_relaxed) & BitsOf(hash)) == BitsOf(hash);
  }

  /// Goes by the statistics of the record key.
  bool MayOverlap(const RowGroup& rows) const;

  /// Whether the budget has room for SortedHashes().
  bool has_hashes() const { return has_hashes_; }
  std::span<const uint64_t> SortedHashes();

 private:
  size_t WordOf(uint64_t hash) const { return (hash >> 12) & (words_.size() - 1); }
  static uint64_t BitsOf(uint64_t hash) {
    return uint64_t{1} << (hash & 63) | uint64_t{1} << ((hash >> 6) & 63);
  }

  const int64_t count_;
  const bool has_hashes_;
  std::vector<std::atomic<uint64_t>> words_;

  std::mutex mutex_;
  std::vector<uint64_t> hashes_;
  bool is_sorted_ = false;
  std::optional<std::string> least_;
  std::string greatest_;
};

}  // namespace varlake
