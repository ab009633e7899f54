#include "varlake/table/write/repeated_hashes.h"

#include <algorithm>
#include <bit>

#include "varlake/util/byte_buffer.h"

namespace varlake {
namespace {

constexpr size_t kSlotsPerHash = 16;
/// Sorting more would take longer than it saves.
constexpr size_t kSortedOneIn = 8;

/// Two bits a slot say whether it was hit, and whether again. They mostly stay in the cache.
std::vector<int64_t> RowsThatShareASlot(std::span<const uint64_t> hashes) {
  constexpr size_t kSlotsPerWord = 32;
  // Arrow's allocator has huge pages, which spare most faults and misses of the address cache.
  ByteBuffer memory;
  memory.AppendZeros(std::bit_ceil(1 + hashes.size() * kSlotsPerHash / kSlotsPerWord) *
                     sizeof(uint64_t));
  const std::span<uint64_t> words = memory.As<uint64_t>();
  const auto word_of = [&](uint64_t hash) -> uint64_t& { return words[hash & (words.size() - 1)]; };
  const auto hit_bit = [](uint64_t hash) { return uint64_t{1} << (hash >> 59) * 2; };
  for (const uint64_t hash : hashes) {
    uint64_t& word = word_of(hash);
    word |= hit_bit(hash) | (word & hit_bit(hash)) << 1;
  }
  std::vector<int64_t> rows;
  // What stays untouched takes no memory, whereas growing would hold two copies.
  rows.reserve(hashes.size());
  for (int64_t row = 0; const uint64_t hash : hashes) {
    constexpr int64_t kAhead = 16;
    if (row + kAhead < std::ssize(hashes)) __builtin_prefetch(&word_of(hashes[row + kAhead]));
    if ((word_of(hash) & hit_bit(hash) << 1) != 0) rows.push_back(row);
    ++row;
  }
  return rows;
}

}  // namespace

std::vector<int64_t> RowsWithRepeatedHashes(std::span<const uint64_t> hashes) {
  std::vector<int64_t> rows = RowsThatShareASlot(hashes);
  if (rows.size() > hashes.size() / kSortedOneIn) return rows;

  // A second sieve, on other bits, leaves next to nothing to sort.
  std::vector<uint64_t> suspects;
  suspects.reserve(rows.size());
  for (const int64_t row : rows) suspects.push_back(std::rotr(hashes[row], 30));
  std::vector<int64_t> left = RowsThatShareASlot(suspects);
  std::ranges::sort(left, {}, [&](int64_t i) { return suspects[i]; });
  std::vector<int64_t> repeated;
  for (size_t i = 0; i < left.size(); ++i) {
    const uint64_t hash = suspects[left[i]];
    if ((i > 0 && suspects[left[i - 1]] == hash) ||
        (i + 1 < left.size() && suspects[left[i + 1]] == hash)) {
      repeated.push_back(rows[left[i]]);
    }
  }
  std::ranges::sort(repeated);
  return repeated;
}

}  // namespace varlake
