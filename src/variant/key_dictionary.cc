#include "varlake/variant/key_dictionary.h"

#include <algorithm>

#include "varlake/variant/encoding.h"

namespace varlake {
namespace {

/// What is remembered between Variants stays within a few times this.
constexpr size_t kRememberedBytes = size_t{1} << 20;

/// UTF-16 puts surrogate pairs (UTF-8 lead bytes F0..F4) before U+E000..U+FFFF (EE and EF).
uint8_t SortRank(char byte, KeyOrder order) {
  const auto rank = static_cast<uint8_t>(byte);
  if (order == KeyOrder::kUtf8 || rank < 0xEE) return rank;
  return rank < 0xF0 ? rank + 0x10 : rank - 2;
}

}  // namespace

bool KeyLess(std::string_view left, std::string_view right, KeyOrder order) {
  if (order == KeyOrder::kUtf8) return left < right;
  const auto rank = [order](char byte) { return SortRank(byte, order); };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

void KeyDictionary::Reset() {
  ++current_;
  shape_.clear();
  sort_prefixes_.clear();
  const bool forget_names = names_.total_bytes() > kRememberedBytes;
  if (forget_names) {
    names_.Clear();
    entries_.clear();
    recent_.fill({});
  }
  if (forget_names || metadata_bytes_ > kRememberedBytes) {
    shapes_.Clear();
    metadata_of_shape_.clear();
    metadata_bytes_ = 0;
  }
}

std::string_view KeyDictionary::Metadata() {
  if (shape_.empty()) return kEmptyMetadata;
  const uint32_t shape = shapes_.Intern(
      {reinterpret_cast<const char*>(shape_.data()), shape_.size() * sizeof(uint32_t)});
  if (shape == metadata_of_shape_.size()) {
    metadata_bytes_ += metadata_of_shape_.emplace_back(EncodeMetadata()).size();
  }
  return metadata_of_shape_[shape];
}

uint32_t KeyDictionary::NumberOf(std::string_view key) {
  const uint32_t known = names_.Intern(key);
  if (known == entries_.size()) entries_.push_back({.sort_prefix = SortPrefix(key)});
  return known;
}

uint64_t KeyDictionary::SortPrefix(std::string_view key) const {
  uint64_t prefix = 0;
  for (size_t i = 0; i < sizeof(prefix); ++i) {
    prefix = prefix << 8 | (i < key.size() ? SortRank(key[i], order_) : 0);
  }
  return prefix;
}

std::string KeyDictionary::EncodeMetadata() const {
  size_t key_bytes = 0;
  for (const uint32_t known : shape_) key_bytes += names_[known].size();
  const int width = WidthFor(std::max(key_bytes, shape_.size()));

  const size_t keys_start = 1 + (shape_.size() + 2) * width;
  std::string metadata(keys_start + key_bytes, '\0');
  metadata[0] = static_cast<char>(kMetadataVersion | (width - 1) << 6);
  char* offsets = StoreUnsigned(&metadata[1], shape_.size(), width);
  size_t offset = 0;
  for (const uint32_t known : shape_) {
    offsets = StoreUnsigned(offsets, offset, width);
    offset += names_[known].copy(&metadata[keys_start + offset], std::string_view::npos);
  }
  StoreUnsigned(offsets, offset, width);
  return metadata;
}

}  // namespace varlake
