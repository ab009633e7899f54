#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace varlake::vortex {

/// A hash table from 64-bit keys to numbers above 0, for a count of keys that is known beforehand.
class KeyTable {
 public:
  struct Entry {
    uint64_t key = 0;
    uint32_t number = 0;
  };

  explicit KeyTable(size_t most_keys)
      : entries_(std::bit_ceil(2 * most_keys + 2)), shift_(std::countl_zero(entries_.size()) + 1) {}

  /// 0 for a new key, which stays in the table only if the caller changes that.
  uint32_t& operator[](uint64_t key) {
    size_t slot = ((key ^ key >> 32) * 0x9E3779B97F4A7C15) >> shift_;
    while (entries_[slot].key != key && entries_[slot].number != 0) {
      slot = (slot + 1) & (entries_.size() - 1);
    }
    entries_[slot].key = key;
    return entries_[slot].number;
  }

  /// With the free ones, whose number is 0.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  int shift_;
};

}  // namespace varlake::vortex
