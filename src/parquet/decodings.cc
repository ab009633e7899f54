#include "varlake/parquet/decodings.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "varlake/util/bytes.h"
#include "varlake/util/varint.h"

namespace varlake {
namespace {

constexpr size_t kGroup = 8;

/// DuckDB subtracts 32-bit numbers without wrapping. The bits beyond 32 do not change a sum.
constexpr int kWidestDelta = 40;

bool TakeZigZag(std::string_view& bytes, uint32_t& value) {
  uint64_t zigzag = 0;
  if (!TakeVarint(bytes, zigzag)) return false;
  value = static_cast<uint32_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
  return true;
}

/// Eight bytes from `start`, which is at most the size, with zeros beyond the end.
uint64_t WordAt(std::string_view bytes, size_t start) {
  if (start + sizeof(uint64_t) <= bytes.size()) [[likely]] {
    return Load<uint64_t>(&bytes[start]);
  }
  uint64_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof(word), start);
  return word;
}

/// Eight values of up to eight bits, a byte each: fours, then pairs, then single ones move apart.
template <int kBits>
constexpr uint64_t SpreadGroup(uint64_t word) {
  constexpr uint64_t kFours = (uint64_t{1} << 4 * kBits) - 1;
  constexpr uint64_t kPairs = ((uint64_t{1} << 2 * kBits) - 1) * 0x0000000100000001;
  constexpr uint64_t kSingles = ((uint64_t{1} << kBits) - 1) * 0x0001000100010001;
  word = (word & kFours) | (word >> 4 * kBits & kFours) << 32;
  word = (word & kPairs) | (word >> 2 * kBits & kPairs) << 16;
  return (word & kSingles) | (word >> kBits & kSingles) << 8;
}

/// For up to three bits, a table gives four values at once; for one bit, all eight.
template <int kBits>
uint64_t LookUpGroup(uint64_t word) {
  if constexpr (kBits == 0 || kBits > 3) {
    return SpreadGroup<kBits>(word);
  } else {
    constexpr int kIndexBits = kBits == 1 ? 8 : 4 * kBits;
    using Entry = std::conditional_t<kBits == 1, uint64_t, uint32_t>;
    static constexpr auto kTable = [] {
      std::array<Entry, size_t{1} << kIndexBits> table{};
      for (size_t i = 0; i < table.size(); ++i)
        table[i] = static_cast<Entry>(SpreadGroup<kBits>(i));
      return table;
    }();
    const uint64_t low = kTable[word % kTable.size()];
    return kBits == 1 ? low : low | uint64_t{kTable[(word >> kIndexBits) % kTable.size()]} << 32;
  }
}

/// A word can be read from the start of each group.
template <int kBits, typename T>
void UnpackGroups(const char* packed, size_t groups, T* out) {
  for (; groups != 0; --groups, packed += kBits, out += kGroup) {
    const uint64_t values = LookUpGroup<kBits>(Load<uint64_t>(packed));
    if constexpr (sizeof(T) == 1) {
      Store(out, values);
    } else {
      std::ranges::copy(Load<std::array<uint8_t, kGroup>>(&values), out);
    }
  }
}

/// The values from number `first` on, all of which `packed` holds.
template <typename T>
void Unpack(std::string_view packed, int bit_width, size_t first, std::span<T> out) {
  const uint64_t mask = (uint64_t{1} << bit_width) - 1;
  size_t i = 0;
  const auto unpack_until = [&](size_t end) {
    for (size_t bit = (first + i) * bit_width; i < end; ++i, bit += bit_width) {
      out[i] = static_cast<T>(WordAt(packed, bit / 8) >> bit % 8 & mask);
    }
  };
  if (bit_width <= 8) {
    unpack_until(std::min(out.size(), (kGroup - first % kGroup) % kGroup));
    static constexpr std::array kByWidth = {
        UnpackGroups<0, T>, UnpackGroups<1, T>, UnpackGroups<2, T>,
        UnpackGroups<3, T>, UnpackGroups<4, T>, UnpackGroups<5, T>,
        UnpackGroups<6, T>, UnpackGroups<7, T>, UnpackGroups<8, T>};
    const size_t start = (first + i) / kGroup * bit_width;
    if (start + sizeof(uint64_t) <= packed.size()) {
      size_t groups = (out.size() - i) / kGroup;
      const size_t spare = packed.size() - start - sizeof(uint64_t);
      if (groups * bit_width > spare) groups = spare / bit_width;
      kByWidth[bit_width](&packed[start], groups, out.data() + i);
      i += groups * kGroup;
    }
  }
  unpack_until(out.size());
}

}  // namespace

bool HybridDecoder::StartRun() {
  uint64_t header = 0;
  if (!TakeVarint(bytes_, header) || header > UINT32_MAX) return false;
  is_packed_ = (header & 1) != 0;
  run_used_ = 0;
  run_size_ = header >> 1;
  if (is_packed_) {
    // Some writers do not pad the last group.
    const size_t size = std::min(run_size_ * bit_width_, bytes_.size());
    run_size_ = bit_width_ == 0 ? run_size_ * kGroup : size * 8 / bit_width_;
    packed_ = bytes_;
    bytes_.remove_prefix(size);
    return true;
  }
  const size_t size = (bit_width_ + 7) / 8;
  if (size > bytes_.size()) return false;
  repeated_ = static_cast<uint32_t>(WordAt(bytes_.substr(0, size), 0));
  bytes_.remove_prefix(size);
  return true;
}

template <typename T>
bool HybridDecoder::ReadAs(std::span<T> out) {
  while (!out.empty()) {
    if (run_used_ == run_size_ && !StartRun()) return false;
    const std::span<T> part = out.first(std::min(out.size(), run_size_ - run_used_));
    if (is_packed_) {
      Unpack(packed_, bit_width_, run_used_, part);
    } else {
      std::ranges::fill(part, static_cast<T>(repeated_));
    }
    run_used_ += part.size();
    out = out.subspan(part.size());
  }
  return true;
}

bool HybridDecoder::Read(std::span<uint8_t> out) { return ReadAs(out); }
bool HybridDecoder::Read(std::span<uint32_t> out) { return ReadAs(out); }

bool DecodeDeltas(std::string_view& bytes, size_t most, std::vector<uint32_t>& out) {
  uint64_t block = 0;
  uint64_t miniblocks = 0;
  uint64_t count = 0;
  uint32_t value = 0;
  if (!TakeVarint(bytes, block) || !TakeVarint(bytes, miniblocks) || !TakeVarint(bytes, count) ||
      !TakeZigZag(bytes, value) || count > std::min(most, kMostEntries) || block > UINT32_MAX ||
      miniblocks == 0) {
    return false;
  }
  const size_t miniblock = block / miniblocks;
  if (miniblock == 0 || miniblock % kGroup != 0) return false;
  out.resize(count);
  if (count == 0) return true;
  out[0] = value;
  for (auto rest = std::span(out).subspan(1); !rest.empty();) {
    uint32_t least = 0;
    if (!TakeZigZag(bytes, least) || miniblocks > bytes.size()) return false;
    const std::string_view widths = bytes.substr(0, miniblocks);
    bytes.remove_prefix(miniblocks);
    for (size_t i = 0; i < widths.size() && !rest.empty(); ++i) {
      const int width = Load<uint8_t>(&widths[i]);
      const std::span<uint32_t> part = rest.first(std::min(rest.size(), miniblock));
      if (width > kWidestDelta || part.size() * width > bytes.size() * 8) return false;
      Unpack(bytes, width, 0, part);
      for (uint32_t& delta : part) delta = value += least + delta;
      bytes.remove_prefix(std::min(bytes.size(), miniblock / kGroup * width));
      rest = rest.subspan(part.size());
    }
  }
  return true;
}

}  // namespace varlake
