#include "varlake/vortex/write/fsst.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "varlake/util/bytes.h"
#include "varlake/vortex/write/key_table.h"

namespace varlake::vortex {
namespace {

using Symbol = FsstEncoder::Symbol;

constexpr size_t kMostSymbols = 255;

/// The low bytes of a word, by their count.
constexpr std::array<uint64_t, 9> kMasks = [] {
  std::array<uint64_t, 9> masks{};
  for (size_t i = 1; i < masks.size(); ++i) masks[i] = masks[i - 1] << 8 | 0xFF;
  return masks;
}();

/// Up to 8 bytes of the two, less zeros at the end.
Symbol Joined(Symbol first, Symbol second) {
  const uint64_t bytes = first.bytes | second.bytes << (8 * first.size);
  return {bytes, static_cast<uint8_t>((std::bit_width(bytes) + 7) / 8)};
}

/// In training, codes from 256 up stand for escaped bytes.
struct Counts {
  static constexpr size_t kCodes = 512;

  explicit Counts(size_t most_pairs) : pairs(most_pairs) {}

  std::array<uint32_t, kCodes> singles{};
  KeyTable pairs;
};

}  // namespace

FsstEncoder::FsstEncoder(std::span<const std::string_view> sample) : short_(65536), long_(kSlots) {
  // Each round can double a symbol's size, and the early ones learn enough from a part.
  for (const size_t sixteenths : {1, 4, 8, 12, 16}) {
    Improve(sample.first((sample.size() * sixteenths + 15) / 16), /*may_join=*/sixteenths != 16);
  }
}

size_t FsstEncoder::SlotOf(uint64_t word) {
  const uint64_t prefix = word & kMasks[3];
  return (prefix * 2971215073 ^ prefix >> 15) % kSlots;
}

[[gnu::always_inline]] inline FsstEncoder::Match FsstEncoder::Longest(const char* text,
                                                                      size_t size) const {
  uint64_t word = Load<uint64_t>(text);
  if (size < 8) word &= kMasks[size];
  const Slot& slot = long_[SlotOf(word)];
  const auto shorter = Load<uint16_t>(&short_[word & kMasks[2]]);
  const auto longer = Load<uint16_t>(&slot.match);
  const bool is_long = (word & slot.mask) == slot.bytes;
  return std::bit_cast<Match>(__builtin_unpredictable(is_long) ? longer : shorter);
}

void FsstEncoder::Encode(std::string_view text, ByteBuffer& codes) const {
  char* out = codes.Extend(2 * text.size());
  for (const char* next = text.begin(); next < text.end();) {
    const Match match = Longest(next, text.end() - next);
    out[0] = static_cast<char>(match.code);
    out[1] = *next;
    out += match.code == kEscape ? 2 : 1;
    next += match.size;
  }
  codes.Truncate(out - codes.data());
}

void FsstEncoder::Improve(std::span<const std::string_view> sample, bool may_join) {
  size_t bytes = 0;
  for (const std::string_view text : sample) bytes += text.size();
  Counts counts(may_join ? bytes : 0);
  for (const std::string_view text : sample) {
    size_t previous = Counts::kCodes;
    for (const char* next = text.begin(); next < text.end();) {
      const Match match = Longest(next, text.end() - next);
      const size_t byte = 256 + static_cast<uint8_t>(*next);
      const size_t code = match.code == kEscape ? byte : match.code;
      ++counts.singles[code];
      if (match.size > 1) ++counts.singles[byte];
      if (may_join && previous != Counts::kCodes) {
        ++counts.pairs[previous * Counts::kCodes + code];
        if (match.size > 1) ++counts.pairs[previous * Counts::kCodes + byte];
      }
      previous = code;
      next += match.size;
    }
  }

  const auto symbol_of = [&](size_t code) {
    return code < 256 ? symbols_[code] : Symbol{code - 256, 1};
  };
  // Since longer symbols do not end in zeros, their bytes identify them.
  std::array<uint32_t, 256> byte_gains{};
  KeyTable gains(Counts::kCodes + (may_join ? bytes : 0));
  const auto propose = [&](Symbol symbol, uint32_t count) {
    // A byte without a symbol takes two, which makes single bytes worth more than their size.
    if (symbol.size == 1) byte_gains[symbol.bytes] += 8 * count;
    if (symbol.size > 1) gains[symbol.bytes] += symbol.size * count;
  };
  for (size_t code = 0; code < Counts::kCodes; ++code) {
    if (counts.singles[code] != 0) propose(symbol_of(code), counts.singles[code]);
  }
  for (const auto& [pair, count] : counts.pairs.entries()) {
    if (count < 2) continue;
    const Symbol first = symbol_of(pair / Counts::kCodes);
    if (first.size == 8) continue;
    const Symbol joined = Joined(first, symbol_of(pair % Counts::kCodes));
    if (joined.size > first.size) propose(joined, count);
  }

  std::vector<std::pair<uint32_t, Symbol>> candidates;
  for (uint64_t byte = 0; byte < 256; ++byte) {
    if (byte_gains[byte] != 0) candidates.push_back({byte_gains[byte], {byte, 1}});
  }
  for (const auto& [word, gain] : gains.entries()) {
    if (gain != 0) candidates.emplace_back(gain, Joined({0, 0}, {word, 8}));
  }
  std::ranges::sort(candidates, std::greater(), [](const auto& candidate) {
    return std::pair(candidate.first, candidate.second.bytes);
  });
  symbols_.clear();
  std::bitset<kSlots> taken;
  for (const auto& [gain, symbol] : candidates) {
    if (symbols_.size() == kMostSymbols) break;
    if (symbol.size > 2) {
      if (taken[SlotOf(symbol.bytes)]) continue;
      taken.set(SlotOf(symbol.bytes));
    }
    symbols_.push_back(symbol);
  }
  Index();
}

void FsstEncoder::Index() {
  std::bitset<65536> starts_longer;
  for (const Symbol& symbol : symbols_) {
    if (symbol.size > 2) starts_longer.set(symbol.bytes & kMasks[2]);
  }
  // The Rust coder takes the first pairs, those that start no longer symbol, without a lookup.
  std::ranges::sort(symbols_, {}, [&](const Symbol& symbol) {
    return std::tuple(symbol.size == 1, symbol.size,
                      symbol.size == 2 && starts_longer[symbol.bytes], symbol.bytes);
  });
  std::array<Match, 256> by_byte;
  for (size_t code = 0; code < symbols_.size(); ++code) {
    if (symbols_[code].size == 1) by_byte[symbols_[code].bytes].code = code;
  }
  for (size_t i = 0; i < short_.size(); i += by_byte.size()) std::ranges::copy(by_byte, &short_[i]);
  std::ranges::fill(long_, Slot{});
  for (size_t code = 0; code < symbols_.size(); ++code) {
    const auto [bytes, size] = symbols_[code];
    const Match match{static_cast<uint8_t>(code), size};
    if (size == 2) short_[bytes] = match;
    if (size > 2) long_[SlotOf(bytes)] = {bytes, kMasks[size], match};
  }
}

}  // namespace varlake::vortex
