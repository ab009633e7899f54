#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/bytes.h"
#include "varlake/util/error.h"

namespace varlake::vortex::pco {

/// At least 57 bits, from `position` on.
inline uint64_t BitsAt(const char* bytes, uint64_t position) {
  return Load<uint64_t>(bytes + position / 8) >> position % 8;
}

/// For a `count` below 64.
inline uint64_t LowBits(uint64_t bits, int count) { return bits & ~(~uint64_t{0} << count); }

/// Up to 64 bits.
inline uint64_t WideBitsAt(const char* bytes, uint64_t position, int count) {
  if (count <= 32) return LowBits(BitsAt(bytes, position), count);
  return LowBits(BitsAt(bytes, position), 32) | LowBits(BitsAt(bytes, position + 32), count - 32)
                                                    << 32;
}

/// Reads bits, lowest first, which it borrows. The last come from a padded copy, so that loops need
/// no bounds check.
class BitReader {
 public:
  /// How far data() can be read beyond a position that has passed Check(): a batch of 256 values
  /// of 14 + 64 bits each, and a last load.
  static constexpr size_t kPadding = 2560;

  explicit BitReader(std::string_view bytes) : data_(bytes.data()), end_(8 * bytes.size()) {
    Seek(0);
  }

  /// Zeros beyond the end.
  uint64_t Read(int count) {
    const uint64_t bits = position_ <= end_ ? WideBitsAt(data(), position_, count) : 0;
    Seek(position_ + count);
    return bits;
  }
  int ReadSmall(int count) { return static_cast<int>(Read(count)); }
  void SkipToByte() { Seek((position_ + 7) / 8 * 8); }

  Status Check(uint64_t bits_to_come = 0) const {
    return position_ + bits_to_come <= end_ ? Status::OK()
                                            : Status::Invalid("pco data is cut short");
  }

  const char* data() const { return data_; }
  uint64_t position() const { return position_; }

  /// Only forwards. It may move data(), from which position() counts.
  void Seek(uint64_t position) {
    position_ = position;
    if (!tail_.empty() || position_ + 8 * kPadding <= end_) return;
    const size_t passed = std::min(position_, end_) / 8;
    tail_.Reserve(2 * kPadding + 1);
    tail_.Append({data_ + passed, end_ / 8 - passed});
    tail_.AppendZeros(kPadding);
    data_ = tail_.data();
    position_ -= 8 * passed;
    end_ -= 8 * passed;
  }

 private:
  const char* data_;
  ByteBuffer tail_;
  uint64_t end_;
  uint64_t position_ = 0;
};

}  // namespace varlake::vortex::pco
