#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "varlake/util/byte_buffer.h"

namespace varlake::vortex {

/// Borrowed byte strings that lie end to end. kOverread bytes can be read after each of them.
struct Strings {
  static constexpr size_t kOverread = 16;

  size_t size() const { return offsets.size() - 1; }
  std::string_view operator[](size_t i) const {
    return {base + offsets[i], offsets[i + 1] - offsets[i]};
  }
  std::string_view bytes() const { return {base + offsets[0], offsets.back() - offsets[0]}; }
  Strings Slice(size_t first, size_t count) const {
    return {base, offsets.subspan(first, count + 1)};
  }

  const char* base;
  std::span<const uint32_t> offsets;
};

/// Owns Strings, of under 4 GiB in all.
class StringList {
 public:
  StringList() { bytes_.Reserve(Strings::kOverread); }

  void Add(std::string_view value) {
    bytes_.Reserve(value.size() + Strings::kOverread);
    bytes_.Append(value);
    offsets_.push_back(bytes_.size());
  }

  /// Adds what lies in `base` between Arrow's offsets.
  void AddAll(const char* base, std::span<const int32_t> offsets);

  Strings view() const { return {bytes_.data(), offsets_}; }
  size_t memory() const { return bytes_.size() + offsets_.size() * sizeof(uint32_t); }

 private:
  ByteBuffer bytes_;
  std::vector<uint32_t> offsets_ = {0};
};

/// Short strings and pieces of long ones, from all over, shuffled, and of about `bytes` in all.
/// Another seed gives other places.
std::vector<std::string_view> SampleText(Strings strings, size_t bytes, uint64_t seed);

}  // namespace varlake::vortex
