#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "varlake/hudi/file_slice.h"
#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"

// What the key index and the record of superseded rows have in common. Both only restate what data
// files hold, and those never change. Every checksum is seeded with the format's version and the
// names and sizes of those files, so bytes that are damaged or belong elsewhere read as absent.

namespace varlake {

/// A hash of a sequence of texts and data files.
class Fingerprint {
 public:
  Fingerprint& Add(std::string_view text);
  Fingerprint& Add(const hudi::DataFile& file);

  uint64_t value() const { return value_; }
  uint64_t ChecksumOf(std::string_view bytes) const { return Fingerprint(*this).Add(bytes).value_; }

 private:
  uint64_t value_ = 0;
};

/// Removes all that `folder` holds but `wanted`. Gives those of `wanted` that are there. What
/// cannot be listed or removed stays until the next time.
std::set<std::string> KeepOnly(Storage& storage, const std::string& folder,
                               const std::set<std::string>& wanted);

inline void AppendVarint(uint64_t value, ByteBuffer& out) {
  for (; value >= 0x80; value >>= 7) out.AppendByte(static_cast<uint8_t>(value | 0x80));
  out.AppendByte(static_cast<uint8_t>(value));
}

/// Nothing if it is cut short or exceeds 56 bits, so that a sum of two cannot overflow.
inline std::optional<int64_t> TakeVarint(std::string_view& bytes) {
  int64_t value = 0;
  for (int shift = 0; shift < 56 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= int64_t{byte & 0x7F} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// Exactly `size` bytes, where both numbers may be claims.
Result<std::shared_ptr<arrow::Buffer>> ReadExactly(arrow::io::RandomAccessFile& file,
                                                   int64_t file_size, int64_t offset, int64_t size);

}  // namespace varlake
