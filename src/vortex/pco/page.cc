#include <arrow/util/float16.h>

#include <limits>

#include "varlake/encoding/flat.h"
#include "varlake/vortex/pco/chunk.h"
#include "varlake/vortex/pco/latents.h"

namespace varlake::vortex::pco {
namespace {

/// Latents ascend with their numbers. These two map the bits of a float there and back.
template <typename L>
L LatentOfFloat(L bits) {
  return (bits & kMiddle<L>) != 0 ? ~bits : bits ^ kMiddle<L>;
}

template <typename L>
L FloatOfLatent(L latent) {
  return (latent & kMiddle<L>) != 0 ? latent ^ kMiddle<L> : ~latent;
}

/// The arithmetic of the float that is as wide as `L`. A half is computed as a float and rounded.
template <typename L>
struct Floats {
  using Real = std::conditional_t<sizeof(L) == 8, double, float>;
  static constexpr int kDigits = sizeof(L) == 2 ? 11 : std::numeric_limits<Real>::digits;

  static Real FromBits(L bits) {
    if constexpr (sizeof(L) == 2) {
      return arrow::util::Float16::FromBits(bits).ToFloat();
    } else {
      return std::bit_cast<Real>(bits);
    }
  }

  static L ToBits(Real real) {
    if constexpr (sizeof(L) == 2) {
      return arrow::util::Float16::FromFloat(real).bits();
    } else {
      return std::bit_cast<L>(real);
    }
  }

  /// Latents count the floats that are integers, outwards from the middle.
  static Real IntegerOfLatent(L latent) {
    constexpr L kFirstWithGaps = L{1} << kDigits;
    const L sign = ~latent & kMiddle<L>;
    const L rank = (sign != 0 ? ~latent : latent) & (kMiddle<L> - 1);
    const L near = ToBits(static_cast<Real>(static_cast<std::make_signed_t<L>>(rank)));
    const L far = ToBits(Real{kFirstWithGaps}) + (rank - kFirstWithGaps);
    return FromBits((rank < kFirstWithGaps ? near : far) ^ sign);
  }
};

template <typename L, typename Join>
void JoinEach(std::span<L> primary, const L* secondary, Join join) {
  Vectorized([=] {
    for (size_t i = 0; i < primary.size(); ++i) primary[i] = join(primary[i], secondary[i]);
  });
}

/// Leaves in `primary` the latents of the numbers themselves.
template <typename L>
void JoinSecondary(const Chunk& chunk, std::span<L> primary, const L* secondary) {
  const uint64_t parameter = chunk.mode_parameter;
  if (chunk.mode == Mode::kIntMult) {
    JoinEach(primary, secondary, [=](L times, L rest) -> L { return times * parameter + rest; });
  } else if (chunk.mode == Mode::kFloatQuant) {
    const L all_low = (uint64_t{1} << parameter) - 1;
    const L first_positive = kMiddle<L> >> parameter;
    JoinEach(primary, secondary, [=](L high, L low) -> L {
      return (uint64_t{high} << parameter) + (high >= first_positive ? low : all_low - low);
    });
  } else if constexpr (sizeof(L) > 1) {
    const auto base = Floats<L>::FromBits(FloatOfLatent<L>(parameter));
    JoinEach(primary, secondary, [=](L times, L ulps) -> L {
      const L product = Floats<L>::ToBits(Floats<L>::IntegerOfLatent(times) * base);
      return (LatentOfFloat(product) + ulps) ^ kMiddle<L>;
    });
  }
}

template <typename L>
void TurnIntoNumbers(std::span<L> latents, PType ptype) {
  if (!IsInteger(ptype)) {
    Vectorized([=] {
      for (L& latent : latents) latent = FloatOfLatent(latent);
    });
  } else if (!IsUnsigned(ptype)) {
    Vectorized([=] {
      for (L& latent : latents) latent ^= kMiddle<L>;
    });
  }
}

template <typename L>
Status ReadLatents(const Chunk& chunk, std::string_view page, int64_t size, int64_t count,
                   Latents<L>& primary, Latents<L>& secondary) {
  BitReader in(page);
  Latents<uint32_t> lookbacks;
  const auto start = [&](Latents<L>& latents, const LatentCode& code) {
    return latents.Start(in, code, code.is_delta ? chunk.leading : 0, size, count);
  };
  if (chunk.delta == Delta::kLookback) {
    ARROW_RETURN_NOT_OK(lookbacks.Start(in, chunk.lookbacks, 0, size - chunk.leading, count));
  }
  ARROW_RETURN_NOT_OK(start(primary, chunk.primary));
  if (chunk.has_secondary()) ARROW_RETURN_NOT_OK(start(secondary, chunk.secondary));
  in.SkipToByte();
  ARROW_RETURN_NOT_OK(in.Check());
  for (int64_t done = 0; done < count; done += kBatchSize) {
    ARROW_RETURN_NOT_OK(lookbacks.ReadBatch(in));
    ARROW_RETURN_NOT_OK(primary.ReadBatch(in));
    ARROW_RETURN_NOT_OK(secondary.ReadBatch(in));
  }
  ARROW_RETURN_NOT_OK(primary.UndoDeltas(chunk, lookbacks.values()));
  return secondary.UndoDeltas(chunk, lookbacks.values());
}

template <typename L>
Status Decode(const Chunk& chunk, std::string_view page, int64_t size, std::span<L> out) {
  const int64_t count = std::ssize(out);
  if (chunk.mode == Mode::kDict) {
    Latents<uint32_t> indices;
    Latents<uint32_t> none;
    ARROW_RETURN_NOT_OK(ReadLatents(chunk, page, size, count, indices, none));
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t index = indices.values()[i];
      if (index >= chunk.dictionary.size()) return Status::Invalid("a pco index is out of range");
      out[i] = static_cast<L>(chunk.dictionary[index]);
    }
  } else {
    // Otherwise more latents are read than `out` holds.
    const bool in_place = count == size && chunk.leading <= size;
    Latents<L> primary(in_place ? out.data() : nullptr);
    Latents<L> secondary;
    ARROW_RETURN_NOT_OK(ReadLatents(chunk, page, size, count, primary, secondary));
    if (!in_place) std::ranges::copy(primary.values().first(count), out.begin());
    if (chunk.has_secondary()) JoinSecondary<L>(chunk, out, secondary.values().data());
  }
  TurnIntoNumbers(out, chunk.ptype);
  return Status::OK();
}

}  // namespace

Status DecodePage(const Chunk& chunk, std::string_view page, int64_t size, int64_t count,
                  uint8_t* out) {
  return lazy::VisitUnsigned(ByteWidth(chunk.ptype), [&]<typename L>(L) {
    return Decode(chunk, page, size, std::span(reinterpret_cast<L*>(out), count));
  });
}

}  // namespace varlake::vortex::pco
