#include "varlake/vortex/write/bitmap.h"

#include <arrow/util/bitmap_ops.h>

namespace varlake::vortex {
namespace {

size_t WordsFor(size_t bits) { return (bits + 63) / 64; }

const uint8_t* BytesIn(const std::vector<uint64_t>& words) {
  return reinterpret_cast<const uint8_t*>(words.data());
}

}  // namespace

Bitmap::Bitmap(size_t size, bool value)
    : words_(WordsFor(size), value ? UINT64_MAX : 0), size_(size) {
  if (value) Settle();
}

Bitmap::Bitmap(const uint8_t* bits, int64_t offset, int64_t size) : Bitmap(size, false) {
  arrow::internal::CopyBitmap(bits, offset, size, reinterpret_cast<uint8_t*>(words_.data()), 0);
  Settle();
}

void Bitmap::Settle() {
  if (size_ % 64 != 0) words_.back() &= UINT64_MAX >> (64 - size_ % 64);
  count_ = CountBefore(size_);
}

size_t Bitmap::CountBefore(size_t end) const {
  return end == 0 ? 0 : arrow::internal::CountSetBits(BytesIn(words_), 0, end);
}

void Bitmap::Append(const Bitmap& other) {
  const size_t first = size_ / 64;
  const size_t shift = size_ % 64;
  size_ += other.size_;
  count_ += other.count_;
  words_.resize(WordsFor(size_) + 1);
  for (size_t i = 0; i < other.words_.size() && other.count_ != 0; ++i) {
    words_[first + i] |= other.words_[i] << shift;
    words_[first + i + 1] = other.words_[i] >> 1 >> (63 - shift);
  }
  words_.pop_back();
}

Bitmap& Bitmap::operator&=(const Bitmap& other) {
  if (other.all() || count_ == 0) return *this;
  for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
  Settle();
  return *this;
}

Bitmap Bitmap::Slice(size_t first, size_t count) const {
  if (all() || count_ == 0) return {count, all()};
  return {BytesIn(words_), static_cast<int64_t>(first), static_cast<int64_t>(count)};
}

Bitmap Bitmap::Inverted() const {
  Bitmap inverted = *this;
  for (uint64_t& word : inverted.words_) word = ~word;
  inverted.Settle();
  return inverted;
}

Bitmap Bitmap::Select(const Bitmap& kept) const {
  Bitmap selected;
  kept.ForEachSet([&](size_t i) { selected.Append((*this)[i]); });
  return selected;
}

Bitmap Bitmap::Repeated(size_t times) const {
  if (all()) return {size_ * times, true};
  Bitmap repeated;
  for (size_t i = 0; i < size_ * times; ++i) repeated.Append((*this)[i / times]);
  return repeated;
}

Bitmap Bitmap::RunEnds() const {
  Bitmap ends = *this;
  for (size_t i = 0; i < words_.size(); ++i) {
    ends.words_[i] ^= words_[i] >> 1 | (i + 1 < words_.size() ? words_[i + 1] << 63 : 0);
  }
  if (size_ != 0) ends.words_.back() |= uint64_t{1} << ((size_ - 1) % 64);
  ends.Settle();
  return ends;
}

std::vector<uint64_t> Bitmap::Positions(uint64_t shift) const {
  std::vector<uint64_t> positions(count_);
  ForEachSet([shift, next = positions.data()](size_t i) mutable { *next++ = i + shift; });
  return positions;
}

}  // namespace varlake::vortex
