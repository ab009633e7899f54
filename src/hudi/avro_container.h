#pragma once

#include <string>
#include <string_view>

#include "varlake/hudi/datum.h"

// Avro object container files as the timeline has them: one record, no compression.

namespace varlake::hudi {

bool IsAvroContainer(std::string_view bytes);

Result<Datum> ReadAvroContainer(std::string_view bytes);

/// A field that `record` lacks is null. A union takes the first branch that fits the value.
Result<std::string> WriteAvroContainer(std::string_view schema_json, const Datum& record);

}  // namespace varlake::hudi
