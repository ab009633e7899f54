#pragma once

#include <cstdint>
#include <string_view>

#include "varlake/util/byte_buffer.h"
#include "varlake/util/error.h"
#include "varlake/variant/value.h"

namespace varlake {

/// Appends a value as Spark's to_json writes it, checking all that it visits.
Status WriteJson(ByteBuffer& out, const VariantMetadata& metadata, VariantValue value);

/// Appends text as a JSON string, quotes included. Invalid UTF-8 becomes U+FFFD.
void WriteJsonString(ByteBuffer& out, std::string_view text);

}  // namespace varlake
