#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "varlake/util/error.h"
#include "varlake/vortex/dtype.h"

// Pco's wrapped format. A number is joined from one or two unsigned latents, which may be deltas.
// Each latent is a bin, coded with tANS, and an offset within that bin.

namespace varlake::vortex::pco {

/// Both in the order of their numbers in a file.
enum class Mode : uint8_t { kClassic, kIntMult, kFloatMult, kFloatQuant, kDict };
enum class Delta : uint8_t { kNone, kConsecutive, kLookback, kConvolution };

/// How one sequence of latents is coded.
struct LatentCode {
  struct State {
    uint64_t lower;
    /// The next state is this plus `state_bits` bits of input.
    uint16_t next;
    uint8_t state_bits;
    uint8_t offset_bits;
  };

  /// Empty if there are no bins.
  std::vector<State> states;
  int size_log = 0;
  int most_offset_bits = 0;
  bool is_delta = false;
};

/// What the pages of a chunk share.
struct Chunk {
  /// `header` has the format's version.
  static Result<Chunk> Parse(std::string_view header, std::string_view bytes, PType ptype);

  bool has_secondary() const { return mode != Mode::kClassic && mode != Mode::kDict; }

  PType ptype = PType::kU8;
  Mode mode = Mode::kClassic;
  /// The multiplier as a latent, or the number of quantized bits.
  uint64_t mode_parameter = 0;
  std::vector<uint64_t> dictionary;

  Delta delta = Delta::kNone;
  /// How many latents of a page are stored as they are, before the deltas.
  int64_t leading = 0;
  int64_t window = 0;
  int quantization = 0;
  int64_t bias = 0;
  std::vector<int64_t> weights;

  LatentCode lookbacks;
  LatentCode primary;
  LatentCode secondary;
};

inline constexpr int64_t kMostPageValues = int64_t{1} << 24;

/// Writes the first `count` of a page's `size` numbers to `out`, which is aligned for them.
Status DecodePage(const Chunk& chunk, std::string_view page, int64_t size, int64_t count,
                  uint8_t* out);

}  // namespace varlake::vortex::pco
