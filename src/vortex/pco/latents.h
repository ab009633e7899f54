#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "varlake/encoding/simd.h"
#include "varlake/vortex/pco/bit_reader.h"
#include "varlake/vortex/pco/chunk.h"

namespace varlake::vortex::pco {

inline constexpr int64_t kBatchSize = 256;

template <typename L>
inline constexpr L kMiddle = L{1} << (8 * sizeof(L) - 1);

/// One of the sequences that take turns in a page, a batch at a time. `L` is unsigned.
template <typename L>
class Latents {
 public:
  /// Works in `room` if that is given, which then holds all of the page's latents.
  explicit Latents(L* room = nullptr) : first_(room) {}

  /// Reads its part of the page's head. `size` latents are stored, and `count` will be asked for.
  Status Start(BitReader& in, const LatentCode& code, int64_t leading, int64_t size,
               int64_t count) {
    code_ = &code;
    left_ = std::max<int64_t>(size - leading, 0);
    if (left_ != 0 && code.states.empty()) return Status::Invalid("a pco chunk has no bins");
    if (first_ == nullptr) {
      own_.Extend((leading + std::min(left_, count + kBatchSize)) * sizeof(L));
      first_ = own_.As<L>().data();
    }
    while (read_ < leading) first_[read_++] = static_cast<L>(in.Read(8 * sizeof(L)));
    for (uint32_t& state : states_) state = in.ReadSmall(code.size_log);
    return Status::OK();
  }

  Status ReadBatch(BitReader& in) {
    const int64_t count = std::min(left_, kBatchSize);
    if (count == 0) return Status::OK();
    ARROW_RETURN_NOT_OK(in.Check());
    left_ -= count;
    L* out = first_ + std::exchange(read_, read_ + count);
    in.Seek(Vectorized([this, bytes = in.data(), position = in.position(), out, count] {
      return ReadValues(bytes, position, out, count);
    }));
    return in.Check();
  }

  /// Turns what has been read into the latents themselves.
  Status UndoDeltas(const Chunk& chunk, std::span<const uint32_t> lookbacks) {
    if (code_ == nullptr || !code_->is_delta) return Status::OK();
    const std::span<L> all = values();
    if (chunk.delta == Delta::kLookback) return AddEarlier(chunk, lookbacks, all);
    if (chunk.delta == Delta::kConvolution) {
      AddPredictions(chunk, all);
      return Status::OK();
    }
    for (int64_t order = chunk.leading; order > 0; --order) {
      const L middle = order == chunk.leading ? kMiddle<L> : 0;
      L sum = all[order - 1];
      for (L& value : all.subspan(order)) value = sum += value ^ middle;
    }
    return Status::OK();
  }

  std::span<L> values() { return {first_, static_cast<size_t>(read_)}; }

 private:
  /// Inlined, as is ReadBins(), so that they get the instructions that Vectorized() has chosen.
  [[gnu::always_inline]] uint64_t ReadValues(const char* bytes, uint64_t position, L* out,
                                             int64_t count) {
    constexpr int kBitsPerLoad = 57;
    const LatentCode::State* table = code_->states.data();
    if (code_->size_log == 0 && table->offset_bits <= kBitsPerLoad) {
      const auto [lower, next, state_bits, bits] = *table;
      if (bits == 0) std::fill_n(out, count, static_cast<L>(lower));
      for (int64_t i = 0; bits != 0 && i < count; ++i, position += bits) {
        out[i] = static_cast<L>(lower + LowBits(BitsAt(bytes, position), bits));
      }
      return position;
    }
    std::array<uint8_t, kBatchSize> offset_bits;
    position = ReadBins(bytes, position, out, offset_bits.data(), count);
    if (code_->most_offset_bits > kBitsPerLoad) {
      for (int64_t i = 0; i < count; position += offset_bits[i++]) {
        out[i] += static_cast<L>(WideBitsAt(bytes, position, offset_bits[i]));
      }
    } else if (code_->most_offset_bits != 0) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; position += offset_bits[i++]) {
        out[i] += static_cast<L>(LowBits(BitsAt(bytes, position), offset_bits[i]));
      }
    }
    return position;
  }

  /// Four decoders take turns, so that their table look-ups overlap and one load feeds them all.
  [[gnu::always_inline]] uint64_t ReadBins(const char* bytes, uint64_t position, L* out,
                                           uint8_t* offset_bits, int64_t count) {
    const LatentCode::State* table = code_->states.data();
    uint64_t bits = 0;
    const auto step = [&](uint32_t& state, int64_t i) {
      const LatentCode::State entry = table[state];
      out[i] = static_cast<L>(entry.lower);
      offset_bits[i] = entry.offset_bits;
      state = entry.next + LowBits(bits, entry.state_bits);
      bits >>= entry.state_bits;
      position += entry.state_bits;
    };
    auto [first, second, third, fourth] = states_;
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
      bits = BitsAt(bytes, position);
      step(first, i);
      step(second, i + 1);
      step(third, i + 2);
      step(fourth, i + 3);
    }
    states_ = {first, second, third, fourth};
    for (bits = BitsAt(bytes, position); i < count; ++i) step(states_[i % 4], i);
    return position;
  }

  static Status AddEarlier(const Chunk& chunk, std::span<const uint32_t> lookbacks,
                           std::span<L> all) {
    for (int64_t i = chunk.leading; i < std::ssize(all); ++i) {
      const int64_t distance = lookbacks[i - chunk.leading];
      if (distance == 0 || distance > chunk.window) {
        return Status::Invalid("a pco page looks back beyond its window");
      }
      all[i] = (all[i] ^ kMiddle<L>)+(distance <= i ? all[i - distance] : 0);
    }
    return Status::OK();
  }

  static void AddPredictions(const Chunk& chunk, std::span<L> all) {
    for (int64_t i = chunk.leading; i < std::ssize(all); ++i) {
      uint64_t sum = chunk.bias;
      for (int64_t j = 0; j < chunk.leading; ++j) {
        sum += static_cast<uint64_t>(chunk.weights[j]) * all[i - chunk.leading + j];
      }
      const int64_t predicted = std::max<int64_t>(static_cast<int64_t>(sum), 0);
      all[i] = (all[i] ^ kMiddle<L>)+static_cast<L>(predicted >> chunk.quantization);
    }
  }

  const LatentCode* code_ = nullptr;
  std::array<uint32_t, 4> states_{};
  int64_t left_ = 0;
  L* first_;
  int64_t read_ = 0;
  ByteBuffer own_;
};

}  // namespace varlake::vortex::pco
