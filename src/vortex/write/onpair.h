#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"

namespace varlake::vortex {

/// A dictionary of some thousand tokens of up to 16 bytes, and the coding of text with it.
///
/// The Rust reader searches by tokenising the other side, so tokens are sorted and unique, include
/// every single byte, and the longest one always wins.
class OnPairEncoder {
 public:
  static constexpr size_t kLongestToken = 16;
  static constexpr size_t kMostTokens = 4096;

  /// Trains on `sample`: neighbouring tokens that keep meeting become one.
  OnPairEncoder(std::span<const std::string_view> sample, size_t most_tokens);

  /// By code.
  const std::vector<std::string>& tokens() const { return tokens_; }

  /// Appends a uint16_t for each token.
  void Encode(std::string_view text, ByteBuffer& codes) const;

 private:
  static constexpr uint16_t kNoToken = UINT16_MAX;

  /// Of a trie that lies in a hash table. A node's number is its slot, so the slot of the next
  /// byte is known before this one has been loaded.
  struct Node {
    /// The parent's number and the byte that leads here. 0 in a free slot.
    uint32_t edge = 0;
    uint16_t token = kNoToken;
  };
  struct Match {
    uint16_t token;
    uint32_t size;
  };

  /// The slot that has the edge, or the free one where it belongs.
  uint32_t Find(uint32_t edge) const;
  Match Longest(const char* text, size_t size) const;
  uint16_t Add(std::string_view token);
  void Sort();

  std::vector<std::string> tokens_;
  std::vector<Node> nodes_;
  size_t node_count_ = 0;
};

}  // namespace varlake::vortex
