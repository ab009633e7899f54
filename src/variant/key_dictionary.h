#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "varlake/util/short_text.h"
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
  [[gnu::always_inline]] uint32_t Add(std::string_view key) {
    const uint32_t known = key.size() <= ShortText::kLongest ? NumberOfShort(key) : NumberOf(key);
    Entry& entry = entries_[known];
    if (entry.last_used_by != current_) {
      entry.last_used_by = current_;
      entry.field_id = static_cast<uint32_t>(shape_.size());
      shape_.push_back(known);
      sort_prefixes_.push_back(entry.sort_prefix);
    }
    return entry.field_id;
  }

  std::string_view Key(uint32_t field_id) const { return names_[shape_[field_id]]; }

  /// Whether one field sorts before another.
  bool Less(uint32_t left_id, uint32_t right_id) const {
    const uint64_t left = sort_prefixes_[left_id];
    const uint64_t right = sort_prefixes_[right_id];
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

  /// A short key that was seen lately, whole, so that finding it takes one load.
  struct Recent {
    ShortText words;
    uint32_t size = UINT32_MAX;
    uint32_t known = 0;
  };
  static constexpr int kRecentBits = 9;

  [[gnu::always_inline]] uint32_t NumberOfShort(std::string_view key) {
    const ShortText words(key);
    const uint64_t hash = (words.head + std::rotl(words.tail, 29)) * 0x9E3779B97F4A7C15;
    Recent& recent = recent_[hash >> (64 - kRecentBits)];
    if (recent.words != words || recent.size != key.size()) [[unlikely]] {
      recent = {words, static_cast<uint32_t>(key.size()), NumberOf(key)};
    }
    return recent.known;
  }

  uint32_t NumberOf(std::string_view key);
  uint64_t SortPrefix(std::string_view key) const;
  std::string EncodeMetadata() const;

  KeyOrder order_;
  uint64_t current_ = 1;
  StringInterner names_;
  std::vector<Entry> entries_;
  std::array<Recent, size_t{1} << kRecentBits> recent_;
  /// By field id.
  std::vector<uint32_t> shape_;
  std::vector<uint64_t> sort_prefixes_;
  StringInterner shapes_;
  std::vector<std::string> metadata_of_shape_;
  size_t metadata_bytes_ = 0;
};

}  // namespace varlake
