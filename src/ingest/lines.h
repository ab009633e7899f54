#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "varlake/util/byte_buffer.h"

// Cutting text between lines, without looking at its documents.

namespace varlake {

int64_t CountLines(std::string_view text);

/// The start of one of the last lines, if that is surely the start of a document, and else 0.
/// The text may begin anywhere.
size_t FindLastBoundary(std::string_view text);

/// Puts what JsonParser needs behind the text.
void Pad(ByteBuffer& text);

}  // namespace varlake
