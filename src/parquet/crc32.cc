#include "varlake/parquet/crc32.h"

#include <arrow/util/crc32.h>

#ifdef __x86_64__
#include <emmintrin.h>
#include <wmmintrin.h>
#endif

// Arrow's goes by tables, and takes a tenth of a scan. Carry-less products shorten the bytes to 16
// that have the same remainder, which leaves it next to nothing to do.

namespace varlake {
namespace {

#ifdef __x86_64__
constexpr size_t kLane = sizeof(__m128i);
constexpr size_t kLanes = 4;
constexpr size_t kStep = kLanes * kLane;

/// x^power modulo the polynomial, with its bits reversed, and shifted as a product needs it.
consteval int64_t PowerOfX(size_t power) {
  constexpr uint32_t kPolynomial = 0xEDB88320;
  uint32_t rest = 1U << 31;
  for (size_t i = 0; i < power; ++i) rest = rest >> 1 ^ (rest & 1) * kPolynomial;
  return int64_t{rest} << 1;
}

/// Adds `earlier` to the lane that lies `kDistance` bytes after it.
template <size_t kDistance>
[[gnu::target("pclmul")]] __m128i Fold(__m128i earlier, __m128i later) {
  const __m128i factors =
      _mm_set_epi64x(PowerOfX(8 * kDistance - 32), PowerOfX(8 * kDistance + 32));
  return _mm_clmulepi64_si128(earlier, factors, 0x00) ^
         _mm_clmulepi64_si128(earlier, factors, 0x11) ^ later;
}

__m128i LaneAt(std::string_view bytes, size_t lane) {
  return _mm_loadu_si128(reinterpret_cast<const __m128i*>(&bytes[lane * kLane]));
}

[[gnu::target("pclmul")]] uint32_t Crc32ByFolding(std::string_view bytes) {
  __m128i lanes[kLanes];
  for (size_t i = 0; i < kLanes; ++i) lanes[i] = LaneAt(bytes, i);
  lanes[0] ^= _mm_cvtsi32_si128(-1);
  for (bytes.remove_prefix(kStep); bytes.size() >= kStep; bytes.remove_prefix(kStep)) {
    for (size_t i = 0; i < kLanes; ++i) lanes[i] = Fold<kStep>(lanes[i], LaneAt(bytes, i));
  }
  for (size_t i = 1; i < kLanes; ++i) lanes[0] = Fold<kLane>(lanes[0], lanes[i]);
  // The first bits are inverted already.
  const uint32_t folded = arrow::internal::crc32(~0U, lanes, kLane);
  return arrow::internal::crc32(folded, bytes.data(), bytes.size());
}
#endif

}  // namespace

uint32_t Crc32(std::string_view bytes) {
#ifdef __x86_64__
  if (bytes.size() >= kStep && __builtin_cpu_supports("pclmul")) return Crc32ByFolding(bytes);
#endif
  return arrow::internal::crc32(0, bytes.data(), bytes.size());
}

}  // namespace varlake
