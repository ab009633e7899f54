#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

// The inverses of encodings.h that Arrow's decoders are too slow for. Each gives false for bytes
// that are cut short or make no sense.

namespace varlake {

/// Of one column, in a batch or in a page that is decoded at once. A run of a few bytes can claim
/// billions.
inline constexpr size_t kMostEntries = 50'000'000;

/// The RLE and bit-packing hybrid, without a length in front. Borrows its bytes.
class HybridDecoder {
 public:
  static constexpr int kMostBits = 32;

  HybridDecoder() = default;
  HybridDecoder(std::string_view bytes, int bit_width) : bytes_(bytes), bit_width_(bit_width) {}

  /// The next values. The bit width must fit them.
  bool Read(std::span<uint8_t> out);
  bool Read(std::span<uint32_t> out);

 private:
  template <typename T>
  bool ReadAs(std::span<T> out);
  bool StartRun();

  std::string_view bytes_;
  int bit_width_ = 0;
  size_t run_size_ = 0;
  size_t run_used_ = 0;
  bool is_packed_ = false;
  uint32_t repeated_ = 0;
  /// From the start of a packed run to the end of all.
  std::string_view packed_;
};

/// Takes up to `most` DELTA_BINARY_PACKED numbers of 32 bits off the front of `bytes`.
bool DecodeDeltas(std::string_view& bytes, size_t most, std::vector<uint32_t>& out);

}  // namespace varlake
