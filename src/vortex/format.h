#pragma once

#include <cstdint>
#include <string_view>

#include "format_generated.h"
#include "varlake/util/error.h"

// The tables of format.fbs, in namespace varlake::vortex::fb.

namespace varlake::vortex {

inline constexpr uint16_t kFormatVersion = 1;

/// The version, the postscript's length and the magic.
inline constexpr int64_t kTrailerBytes = 8;

/// The root table of `bytes`, which must be aligned to 8, once all offsets are proven in bounds.
template <typename Table>
Result<const Table*> VerifiedRoot(std::string_view bytes, std::string_view what) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  if (bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE) {
    // Tables may be shared, so a small buffer could spell a huge tree.
    const auto most_tables = static_cast<uint32_t>(1000 + bytes.size());
    flatbuffers::Verifier verifier(data, bytes.size(),
                                   {.max_depth = 256, .max_tables = most_tables});
    if (verifier.VerifyBuffer<Table>(nullptr)) return flatbuffers::GetRoot<Table>(data);
  }
  return Status::Invalid(what, " is damaged");
}

/// An absent vector is an empty one.
template <typename T>
int64_t SizeOf(const flatbuffers::Vector<T>* vector) {
  return vector != nullptr ? vector->size() : 0;
}

inline std::string_view ViewOf(const flatbuffers::Vector<uint8_t>* bytes) {
  if (bytes == nullptr) return {};
  return {reinterpret_cast<const char*>(bytes->data()), bytes->size()};
}

}  // namespace varlake::vortex
