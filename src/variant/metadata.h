#pragma once

#include <cstdint>
#include <string_view>

#include "varlake/util/error.h"
#include "varlake/variant/encoding.h"

namespace varlake {

/// A Variant's dictionary of field names. Borrows its bytes.
///
/// Opening checks the header and that the offsets are there; each key is checked when asked for.
class VariantMetadata {
 public:
  /// A dictionary with no keys.
  VariantMetadata() = default;

  static Result<VariantMetadata> Make(std::string_view bytes);

  std::string_view bytes() const { return bytes_; }
  uint32_t size() const { return size_; }

  /// Whether the header claims that the keys are sorted and unique.
  bool sorted() const { return (bytes_[0] & 0x10) != 0; }

  Result<std::string_view> Key(uint32_t id) const {
    if (id >= size_) [[unlikely]] {
      return MalformedVariant("field id ", id, " is not in the metadata, which has ", size_,
                              " keys");
    }
    const char* offset = bytes_.data() + 1 + (size_t{id} + 1) * width_;
    const uint32_t begin = LoadUnsigned(offset, width_);
    const uint32_t end = LoadUnsigned(offset + width_, width_);
    if (begin > end || end > keys_.size()) [[unlikely]] {
      return MalformedVariant("key ", id, " lies outside the metadata");
    }
    return std::string_view(keys_.data() + begin, end - begin);
  }

 private:
  std::string_view bytes_ = kEmptyMetadata;
  std::string_view keys_;
  uint32_t size_ = 0;
  int width_ = 1;
};

}  // namespace varlake
