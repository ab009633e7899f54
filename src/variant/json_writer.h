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

/// Appends bytes in padded base64, without quotes.
void FormatBase64(ByteBuffer& out, std::string_view bytes);

/// Appends `f24f9b64-81fa-49d1-b74e-8c09a6e31c56`, without quotes.
void FormatUuid(ByteBuffer& out, std::string_view sixteen_bytes);

/// Appends a value as Spark's cast to string gives it: a container as JSON, and a scalar without
/// quotes, escapes or a zone. Invalid UTF-8 in a string or binary becomes U+FFFD.
Status WriteText(ByteBuffer& out, const VariantMetadata& metadata, VariantValue value);

}  // namespace varlake
