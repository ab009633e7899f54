#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <cstring>
#include <span>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

namespace varlake {

inline constexpr size_t kCopySlack = 32;

/// Copies short strings without a call, or a branch on their size. It may read and write up to
/// kCopySlack bytes beyond them. `to` may follow closely on `from`.
inline void CopyWithSlack(char* to, const char* from, size_t size) {
  size_t done = 0;
  do {
    std::memmove(to + done, from + done, kCopySlack);
    done += kCopySlack;
  } while (done < size);
}

/// Fails if one binary or string array cannot hold that many bytes.
Status CheckColumnBytes(size_t size);

/// Appends the given rows of a binary or string array to `bytes`, and writes where each then ends
/// to `ends`. Fails beyond 2 GiB.
Status AppendTakenBytes(const arrow::ArrayData& values, std::span<const int32_t> rows,
                        int32_t* ends, ByteBuffer& bytes);

}  // namespace varlake
