#include "varlake/parquet/encodings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <type_traits>
#include <vector>

#include "varlake/util/bytes.h"
#include "varlake/util/varint.h"

namespace varlake {
namespace {

constexpr size_t kGroup = 8;

template <typename Unsigned>
void AppendZigZag(Unsigned bits, ByteBuffer& out) {
  const auto sign = static_cast<std::make_signed_t<Unsigned>>(bits) < 0 ? ~Unsigned{0} : 0;
  AppendVarint(static_cast<Unsigned>(bits << 1) ^ sign, out);
}

/// Packs whole groups of eight values, lowest bits first.
template <typename T>
void PackGroups(const T* values, size_t groups, int bit_width, ByteBuffer& out) {
  out.Reserve(groups * bit_width + sizeof(uint64_t));  // Whole words are stored.
  char* bytes = out.Extend(groups * bit_width);
  if constexpr (sizeof(T) == 1) {
    // Pairs, then fours, then eights close ranks inside one word.
    for (size_t group = 0; group < groups; ++group, bytes += bit_width) {
      auto word = Load<uint64_t>(values + group * kGroup);
      word = (word & 0x00FF00FF00FF00FF) | (word & 0xFF00FF00FF00FF00) >> (8 - bit_width);
      word = (word & 0x0000FFFF0000FFFF) | (word & 0xFFFF0000FFFF0000) >> (16 - 2 * bit_width);
      word = (word & 0x00000000FFFFFFFF) | (word & 0xFFFFFFFF00000000) >> (32 - 4 * bit_width);
      Store(bytes, word);
    }
  } else {
    uint64_t word = 0;
    int filled = 0;
    for (size_t i = 0; i < groups * kGroup; ++i) {
      const uint64_t value = values[i];
      word |= value << filled;
      filled += bit_width;
      if (filled >= 64) {
        Store(bytes, word);
        bytes += sizeof(word);
        filled -= 64;
        word = filled == 0 ? 0 : value >> (bit_width - filled);
      }
    }
    Store(bytes, word);
  }
}

/// Pads the last group with zeros.
template <typename T>
void Pack(std::span<const T> values, int bit_width, ByteBuffer& out) {
  PackGroups(values.data(), values.size() / kGroup, bit_width, out);
  if (const size_t rest = values.size() % kGroup; rest != 0) {
    std::array<T, kGroup> last{};
    std::ranges::copy(values.last(rest), last.begin());
    PackGroups(last.data(), 1, bit_width, out);
  }
}

template <typename T>
void EncodeHybridOf(std::span<const T> values, int bit_width, ByteBuffer& out) {
  // Runs are looked for only at group boundaries, which costs a few bytes and needs no branch per
  // value. One that saves under 32 bytes would cost the reader more than its bits do.
  const size_t shortest_run = std::max(32, 256 / bit_width);
  const auto repeats_for = [&](size_t start, size_t count) {
    return std::memcmp(&values[start], &values[start + 1], count * sizeof(T)) == 0;
  };
  size_t packed_start = 0;
  const auto pack_until = [&](size_t end) {
    if (end == packed_start) return;
    AppendVarint((end - packed_start + kGroup - 1) / kGroup << 1 | 1, out);
    Pack(values.subspan(packed_start, end - packed_start), bit_width, out);
  };
  for (size_t start = 0; start + 1 < values.size();) {
    size_t end = start;
    while (end + kGroup < values.size() && repeats_for(end, kGroup)) end += kGroup;
    if (end != start || values.size() - start <= kGroup) {
      while (end < values.size() && values[end] == values[start]) ++end;
    }
    if (end - start < shortest_run && end != values.size()) {
      start += std::max(kGroup, (end - start) / kGroup * kGroup);
      continue;
    }
    pack_until(start);
    AppendVarint((end - start) << 1, out);
    out.Append(BytesOf(values[start]).substr(0, (bit_width + 7) / 8));
    packed_start = start = end;
  }
  pack_until(values.size());
}

template <typename Unsigned>
void EncodeDeltasOf(std::span<const Unsigned> values, ByteBuffer& out) {
  using Signed = std::make_signed_t<Unsigned>;
  constexpr size_t kBlock = 128;
  constexpr size_t kMiniblocks = 4;
  constexpr size_t kMiniblock = kBlock / kMiniblocks;
  AppendVarint(kBlock, out);
  AppendVarint(kMiniblocks, out);
  AppendVarint(values.size(), out);
  AppendZigZag<Unsigned>(values.empty() ? 0 : values[0], out);

  for (size_t start = 1; start < values.size(); start += kBlock) {
    const size_t count = std::min(kBlock, values.size() - start);
    std::array<Unsigned, kBlock> deltas{};
    Signed least = std::numeric_limits<Signed>::max();
    for (size_t i = 0; i < count; ++i) {
      deltas[i] = values[start + i] - values[start + i - 1];
      least = std::min(least, static_cast<Signed>(deltas[i]));
    }
    for (size_t i = 0; i < count; ++i) deltas[i] -= static_cast<Unsigned>(least);
    AppendZigZag(static_cast<Unsigned>(least), out);

    std::array<uint8_t, kMiniblocks> widths{};
    for (size_t mini = 0; mini < kMiniblocks; ++mini) {
      Unsigned used_bits = 0;
      for (size_t i = 0; i < kMiniblock; ++i) used_bits |= deltas[mini * kMiniblock + i];
      widths[mini] = std::bit_width(used_bits);
    }
    out.AppendValue(widths);
    for (size_t mini = 0; mini < kMiniblocks; ++mini) {
      if (widths[mini] == 0) continue;
      PackGroups(&deltas[mini * kMiniblock], kMiniblock / kGroup, widths[mini], out);
    }
  }
}

uint32_t SharedPrefix(std::string_view left, std::string_view right) {
  const size_t most = std::min(left.size(), right.size());
  size_t shared = 0;
  for (; shared + sizeof(uint64_t) <= most; shared += sizeof(uint64_t)) {
    const uint64_t difference = Load<uint64_t>(&left[shared]) ^ Load<uint64_t>(&right[shared]);
    if (difference != 0) return shared + std::countr_zero(difference) / 8;
  }
  while (shared < most && left[shared] == right[shared]) ++shared;
  return shared;
}

/// Calls `visit(string, bytes shared with the one before)`.
template <typename Visit>
void VisitPrefixes(std::string_view bytes, std::span<const uint32_t> lengths, Visit visit) {
  std::string_view previous;
  for (const uint32_t length : lengths) {
    const std::string_view current = bytes.substr(0, length);
    bytes.remove_prefix(length);
    visit(current, SharedPrefix(previous, current));
    previous = current;
  }
}

}  // namespace

void EncodeHybrid(std::span<const uint8_t> values, int bit_width, ByteBuffer& out) {
  EncodeHybridOf(values, bit_width, out);
}

void EncodeHybrid(std::span<const uint32_t> values, int bit_width, ByteBuffer& out) {
  EncodeHybridOf(values, bit_width, out);
}

void EncodeBooleans(std::span<const uint8_t> values, ByteBuffer& out) { Pack(values, 1, out); }

void EncodeDeltas(std::span<const uint32_t> values, ByteBuffer& out) {
  EncodeDeltasOf(values, out);
}

void EncodeDeltas(std::span<const uint64_t> values, ByteBuffer& out) {
  EncodeDeltasOf(values, out);
}

void EncodeWithLengths(StringList strings, ByteBuffer& out) {
  EncodeDeltas(strings.lengths, out);
  out.Append(strings.bytes);
}

void EncodeWithPrefixes(StringList strings, ByteBuffer& out) {
  std::vector<uint32_t> prefixes;
  std::vector<uint32_t> lengths;
  prefixes.reserve(strings.lengths.size());
  lengths.reserve(strings.lengths.size());
  ByteBuffer suffixes;
  VisitPrefixes(strings.bytes, strings.lengths, [&](std::string_view text, uint32_t shared) {
    prefixes.push_back(shared);
    lengths.push_back(text.size() - shared);
    suffixes.Append(text.substr(shared));
  });
  EncodeDeltas(prefixes, out);
  EncodeWithLengths({.bytes = suffixes.view(), .lengths = lengths}, out);
}

void EncodeWithCommonPrefix(StringList strings, size_t common, ByteBuffer& out) {
  std::vector<uint32_t> numbers(strings.lengths.size(), common);
  numbers.front() = 0;
  EncodeDeltas(numbers, out);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = strings.lengths[i] - numbers[i];
  EncodeDeltas(numbers, out);
  const char* end = strings.bytes.begin();
  for (size_t i = 0; i < numbers.size(); ++i) {
    end += strings.lengths[i];
    out.Append({end - numbers[i], numbers[i]});
  }
}

bool SharePrefixes(StringList strings) {
  size_t total = 0;
  size_t saved = 0;
  VisitPrefixes(strings.bytes, strings.lengths.first(std::min<size_t>(strings.lengths.size(), 256)),
                [&](std::string_view text, uint32_t shared) {
                  total += text.size();
                  saved += shared;
                });
  return saved * 2 > total;
}

}  // namespace varlake
