#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"

namespace varlake {

/// Numbers distinct byte strings 0, 1, 2... in order of first appearance. Keeps its own copies.
class StringInterner {
 public:
  StringInterner() { Clear(); }

  /// The string's number. It is new if that equals size() from before the call.
  uint32_t Intern(std::string_view text);
  /// The same for many, whose cache misses then overlap. `ids` has room for each.
  void InternAll(std::span<const std::string_view> texts, uint32_t* ids);
  std::optional<uint32_t> Find(std::string_view text) const;

  /// Valid until the next Intern() or Clear().
  std::string_view operator[](uint32_t id) const {
    return {bytes_.data() + ends_[id], ends_[id + 1] - ends_[id]};
  }
  uint32_t size() const { return static_cast<uint32_t>(ends_.size() - 1); }
  size_t total_bytes() const { return bytes_.size(); }

  void Clear();

 private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t id_plus_one = 0;
  };

  struct Place {
    size_t slot;
    uint32_t hash;
  };

  /// The slot that holds `text`, or the free one where it belongs.
  Place Probe(std::string_view text, uint32_t hash) const;
  uint32_t Intern(std::string_view text, uint32_t hash);
  uint32_t Insert(std::string_view text, Place place);
  void Grow();

  ByteBuffer bytes_;
  std::vector<size_t> ends_;
  std::vector<Slot> slots_;
};

}  // namespace varlake
