#pragma once

#include <string>
#include <string_view>

#include "varlake/vortex/dtype.h"
#include "varlake/vortex/write/bitmap.h"
#include "varlake/vortex/write/node.h"
#include "varlake/vortex/write/strings.h"

// Values that are held as bytes: text, binary, decimals and UUIDs. `type` is never an extension.

namespace varlake::vortex {

/// An array of `present.size()` rows that has `strings` at the set ones, and anything between.
Node CompressStrings(Strings strings, const Bitmap& present, const DType& type);

/// The same for text and binary, but with each row stored on its own.
Node CompressEachString(Strings strings, const Bitmap& present);

/// Whether a sample says that most rows repeat another.
bool MostlyRepeats(Strings strings);

/// As a ScalarValue message.
std::string BytesScalar(std::string_view value, const DType& type);

/// The bytes in which a column holds each decimal or UUID.
inline size_t FixedWidth(const DType& type) { return type.precision > 38 ? 32 : 16; }

}  // namespace varlake::vortex
