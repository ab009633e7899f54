#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "varlake/hudi/file_slice.h"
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

/// Exactly `size` bytes, where both numbers may be claims.
Result<std::shared_ptr<arrow::Buffer>> ReadExactly(arrow::io::RandomAccessFile& file,
                                                   int64_t file_size, int64_t offset, int64_t size);

}  // namespace varlake
