#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace varlake::vortex {

/// A growing row of bits that knows how many are set.
class Bitmap {
 public:
  Bitmap() = default;
  Bitmap(size_t size, bool value);
  /// Copies bits that are laid out as Arrow's.
  Bitmap(const uint8_t* bits, int64_t offset, int64_t size);

  size_t size() const { return size_; }
  size_t count() const { return count_; }
  bool all() const { return count_ == size_; }
  bool operator[](size_t i) const { return (words_[i / 64] >> (i % 64) & 1) != 0; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), (size_ + 7) / 8};
  }

  void Append(bool bit) {
    if (size_ % 64 == 0) words_.push_back(0);
    words_.back() |= uint64_t{bit} << (size_++ % 64);
    count_ += bit ? 1 : 0;
  }
  void Append(const Bitmap& other);
  Bitmap& operator&=(const Bitmap& other);

  Bitmap Slice(size_t first, size_t count) const;
  size_t CountBefore(size_t end) const;
  Bitmap Inverted() const;
  /// The bits at the places where `kept` is set.
  Bitmap Select(const Bitmap& kept) const;
  /// Each bit `times` in a row.
  Bitmap Repeated(size_t times) const;
  /// Set where the next bit differs, and at the last.
  Bitmap RunEnds() const;

  template <typename Visit>
  void ForEachSet(Visit visit) const {
    if (count_ == 0) return;
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
        visit(64 * i + std::countr_zero(word));
      }
    }
  }
  /// The places of the set bits, each plus `shift`.
  std::vector<uint64_t> Positions(uint64_t shift = 0) const;

 private:
  /// Clears the bits past the end, and counts.
  void Settle();

  std::vector<uint64_t> words_;
  size_t size_ = 0;
  size_t count_ = 0;
};

}  // namespace varlake::vortex
