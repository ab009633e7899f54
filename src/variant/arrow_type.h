#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

// In Arrow a Variant is a struct whose *field* carries the name of the canonical extension
// `arrow.parquet.variant`. That is how the extension travels through IPC and the C interface, and
// unlike Arrow's own extension class it also covers shredded storage.

namespace varlake {

/// struct<metadata: binary not null, value: binary not null>
const std::shared_ptr<arrow::DataType>& UnshreddedType();

/// A nullable field marked as a Variant. `storage` may be shredded.
std::shared_ptr<arrow::Field> VariantField(
    std::string name, std::shared_ptr<arrow::DataType> storage = UnshreddedType());

bool IsVariant(const arrow::Field& field);

/// Whether the field is a Variant or has one at any depth.
bool ContainsVariant(const arrow::Field& field);

}  // namespace varlake
