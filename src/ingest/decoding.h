#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <string_view>

#include "varlake/ingest/byte_source.h"

// What the first bytes of an input say about it, and the sources that undo its encodings.

namespace varlake {

enum class Content : uint8_t { kText, kParquet, kArrowFile, kArrowStream };

arrow::Compression::type CompressionOf(std::string_view start);

/// Fails for a well-known format that is none of these.
Result<Content> ContentOf(std::string_view start);

/// The name of a text's encoding if it is UTF-16 or UTF-32, and else null.
const char* WideEncodingOf(std::string_view start);

/// Members may follow one another.
Result<ByteSourcePtr> Decompress(ByteSourcePtr source, arrow::Compression::type compression);

/// A unit that stands for no character becomes a byte that is not UTF-8, which spoils only its
/// line.
ByteSourcePtr ToUtf8(ByteSourcePtr source, const char* encoding);

}  // namespace varlake
