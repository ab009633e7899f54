#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <string_view>

#include "varlake/util/byte_buffer.h"
#include "varlake/variant/json_number.h"
#include "varlake/variant/value_writer.h"

namespace varlake {

/// Encodes the JSON scalar at a given place in padded text. It takes only those that are valid and
/// kept exactly, and leaves the rest to the parser, which explains and counts them.
class ScalarReader {
 public:
  /// Gives the end of the scalar, or null.
  [[gnu::always_inline]] const char* Read(const char* at, const char* end, LongNumbers long_numbers,
                                          ByteBuffer& out) {
    if (*at != '"') return ReadBare({at, end}, long_numbers, out);
    const char* stop = SkipPlain(at + 1, end);
    if (stop >= end || *stop != '"') return ReadString(at + 1, end, out);
    WriteString(out, {at + 1, stop});
    return stop + 1;
  }

 private:
  /// To the next quote, backslash or byte outside printable ASCII, or else to `end` or beyond.
  static const char* SkipPlain(const char* at, const char* end) {
#ifdef __SSE2__
    // NOLINTBEGIN(portability-simd-intrinsics)
    for (; at < end; at += sizeof(__m128i)) {
      const auto bytes = Load<__m128i>(at);
      const unsigned stops = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                                               _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')) |
                                               _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')));
      if (stops != 0) return at + std::countr_zero(stops);
    }
    // NOLINTEND(portability-simd-intrinsics)
#else
    while (at < end && *at != '"' && *at != '\\' && static_cast<int8_t>(*at) >= ' ') ++at;
#endif
    return at;
  }

  static const char* ReadBare(std::string_view rest, LongNumbers long_numbers, ByteBuffer& out);
  const char* ReadString(const char* start, const char* end, ByteBuffer& out);

  ByteBuffer unescaped_;
};

}  // namespace varlake
