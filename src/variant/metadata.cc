#include "varlake/variant/metadata.h"

namespace varlake {

Result<VariantMetadata> VariantMetadata::Make(std::string_view bytes) {
  if (bytes.empty()) return MalformedVariant("the metadata is empty");
  const auto header = static_cast<uint8_t>(bytes[0]);
  if ((header & 0x0F) != kMetadataVersion) {
    return MalformedVariant("the metadata has version ", header & 0x0F, "; only 1 is defined");
  }
  VariantMetadata metadata;
  metadata.bytes_ = bytes;
  metadata.width_ = (header >> 6) + 1;
  const size_t width = metadata.width_;
  if (bytes.size() < 1 + width) return MalformedVariant("the metadata ends before its size");
  metadata.size_ = LoadUnsigned(bytes.data() + 1, metadata.width_);
  // The shredding specification's own examples leave out the one offset of an empty dictionary.
  if (metadata.size_ == 0) return metadata;

  const size_t keys_start = 1 + (size_t{metadata.size_} + 2) * width;
  if (keys_start > bytes.size()) {
    return MalformedVariant("the metadata claims ", metadata.size_, " keys but has only ",
                            bytes.size(), " bytes");
  }
  metadata.keys_ = bytes.substr(keys_start);
  return metadata;
}

}  // namespace varlake
