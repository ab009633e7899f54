#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/string_interner.h"
#include "varlake/variant_options.h"

namespace varlake {

bool KeyLess(std::string_view left, std::string_view right, KeyOrder order);

/// Builds the metadata of one Variant after another, with keys in order of first appearance.
///
/// It remembers keys and whole key lists, so a document of a known shape allocates nothing and
/// gets its metadata ready-made.
class KeyDictionary {
 public:
  explicit KeyDictionary(KeyOrder order) : order_(order) {}

  /// Starts the next Variant.
  void Reset();

  /// The key's field id in the current Variant.
  uint32_t Add(std::string_view key) {
    const uint32_t known = names_.Intern(key);
    if (known == entries_.size()) [[unlikely]] {
      entries_.push_back({.sort_prefix = SortPrefix(key)});
    }
    Entry& entry = entries_[known];
    if (entry.last_used_by != current_) {
      entry.last_used_by = current_;
      entry.field_id = static_cast<uint32_t>(shape_.size());
      shape_.push_back(known);
    }
    return entry.field_id;
  }

  std::string_view Key(uint32_t field_id) const { return names_[shape_[field_id]]; }

  /// Whether one field sorts before another.
  bool Less(uint32_t left_id, uint32_t right_id) const {
    const uint64_t left = entries_[shape_[left_id]].sort_prefix;
    const uint64_t right = entries_[shape_[right_id]].sort_prefix;
    return left != right ? left < right : KeyLess(Key(left_id), Key(right_id), order_);
  }

  /// The encoded dictionary. Valid until the next call of any other method.
  std::string_view Metadata();

 private:
  struct Entry {
    uint64_t sort_prefix = 0;
    uint64_t last_used_by = 0;
    uint32_t field_id = 0;
  };

  uint64_t SortPrefix(std::string_view key) const;
  std::string EncodeMetadata() const;

  KeyOrder order_;
  uint64_t current_ = 1;
  StringInterner names_;
  std::vector<Entry> entries_;
  std::vector<uint32_t> shape_;
  StringInterner shapes_;
  std::vector<std::string> metadata_of_shape_;
  size_t metadata_bytes_ = 0;
};

}  // namespace varlake
