#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "varlake/util/error.h"

// Types as Spark SQL spells them. A type is held as a nullable field, since it is the field that
// marks a Variant (arrow_type.h).

namespace varlake {

/// `bigint`, `decimal(9,2)`, `array<variant>`, `struct<a: int>`, `map<string, variant>`...
Result<std::shared_ptr<arrow::Field>> ParseType(std::string_view text, std::string name = "");

/// Parses the type that starts `text` and removes it from there, leaving whatever follows.
Result<std::shared_ptr<arrow::Field>> TakeType(std::string_view& text, std::string name = "");

/// `id bigint, s struct<inner: variant>`. A name may stand in backticks.
Result<arrow::FieldVector> ParseColumns(std::string_view text);

/// The field's type as ParseType() reads it. A type that Spark lacks keeps Arrow's name.
std::string TypeToString(const arrow::Field& field);

/// The name, in backticks unless it is an identifier.
std::string QuoteNameIfNeeded(std::string_view name);

}  // namespace varlake
