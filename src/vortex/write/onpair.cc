#include "varlake/vortex/write/onpair.h"

#include <algorithm>

#include "varlake/util/bytes.h"
#include "varlake/vortex/write/key_table.h"

namespace varlake::vortex {
namespace {

constexpr int kSlotBits = 16;
constexpr uint32_t kSlots = 1U << kSlotBits;

/// The nodes of single bytes follow the slots.
uint32_t RootOf(char byte) { return kSlots + static_cast<uint8_t>(byte); }

uint32_t Edge(uint32_t parent, char byte) { return (parent + 1) << 8 | static_cast<uint8_t>(byte); }

}  // namespace

[[gnu::always_inline]] inline uint32_t OnPairEncoder::Find(uint32_t edge) const {
  uint32_t slot = edge * 0x9E3779B1 >> (32 - kSlotBits);
  while (nodes_[slot].edge != edge && nodes_[slot].edge != 0) slot = (slot + 1) % kSlots;
  return slot;
}

[[gnu::always_inline]] inline OnPairEncoder::Match OnPairEncoder::Longest(const char* text,
                                                                          size_t size) const {
  uint32_t node = RootOf(text[0]);
  Match match{nodes_[node].token, 1};
  for (uint32_t i = 1; i < size; ++i) {
    node = Find(Edge(node, text[i]));
    if (nodes_[node].edge == 0) break;
    const uint16_t token = nodes_[node].token;
    match.size = __builtin_unpredictable(token != kNoToken) ? i + 1 : match.size;
    match.token = __builtin_unpredictable(token != kNoToken) ? token : match.token;
  }
  return match;
}

OnPairEncoder::OnPairEncoder(std::span<const std::string_view> sample, size_t most_tokens)
    : nodes_(kSlots + 256) {
  for (int byte = 0; byte < 256; ++byte) Add(std::string(1, static_cast<char>(byte)));
  size_t bytes = 0;
  for (const std::string_view text : sample) bytes += text.size();

  // How often a pair must meet is steered so that the dictionary fills as the sample runs out.
  constexpr size_t kSteeringSteps = 64;
  uint32_t threshold = 3;
  size_t bytes_seen = 0;
  size_t step = 1;
  size_t tokens_before = tokens_.size();
  const size_t most_pairs = std::min<size_t>(bytes, 60'000);
  KeyTable meetings(most_pairs);
  size_t pairs = 0;
  for (const std::string_view text : sample) {
    Match previous = Longest(text.begin(), text.size());
    for (size_t position = previous.size; position < text.size();) {
      if (tokens_.size() == most_tokens || node_count_ > kSlots / 2 || pairs == most_pairs) break;
      Match match = Longest(&text[position], text.size() - position);
      position += match.size;
      if (const uint32_t size = previous.size + match.size; size <= kLongestToken) {
        const uint32_t count = ++meetings[uint32_t{previous.token} << 16 | match.token];
        pairs += count == 1 ? 1 : 0;
        if (count >= threshold) match = {Add(text.substr(position - size, size)), size};
      }
      previous = match;
    }
    bytes_seen += text.size();
    if (bytes_seen * kSteeringSteps < step * bytes || step >= kSteeringSteps) continue;
    const size_t added = tokens_.size() - std::exchange(tokens_before, tokens_.size());
    const size_t due = (most_tokens - tokens_.size()) / (kSteeringSteps - step++);
    if (added > 2 * due) ++threshold;
    if (2 * added < due && threshold > 2) --threshold;
  }
  Sort();
}

uint16_t OnPairEncoder::Add(std::string_view token) {
  uint32_t node = RootOf(token[0]);
  for (const char byte : token.substr(1)) {
    const uint32_t edge = Edge(node, byte);
    node = Find(edge);
    if (std::exchange(nodes_[node].edge, edge) == 0) ++node_count_;
  }
  if (nodes_[node].token == kNoToken) {
    nodes_[node].token = tokens_.size();
    tokens_.emplace_back(token);
  }
  return nodes_[node].token;
}

void OnPairEncoder::Sort() {
  std::vector<std::string> tokens = std::exchange(tokens_, {});
  std::ranges::sort(tokens);
  std::ranges::fill(nodes_, Node{});
  for (const std::string& token : tokens) Add(token);
}

void OnPairEncoder::Encode(std::string_view text, ByteBuffer& codes) const {
  char* out = codes.Extend(sizeof(uint16_t) * text.size());
  for (const char* next = text.begin(); next < text.end(); out += sizeof(uint16_t)) {
    const Match match = Longest(next, text.end() - next);
    Store(out, match.token);
    next += match.size;
  }
  codes.Truncate(out - codes.data());
}

}  // namespace varlake::vortex
