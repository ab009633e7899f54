#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "varlake/util/error.h"

// Table and block schemas, between Avro and Arrow. docs/hudi-format.md has the table of types.

namespace varlake::hudi {

struct AvroType;

/// A letter or `_`, then letters, digits and `_`, all ASCII.
bool IsLegalAvroName(std::string_view name);

/// The fields of an Avro record. Variants come out unshredded, also where shredding is declared.
Result<std::shared_ptr<arrow::Schema>> AvroToArrowSchema(std::string_view avro_json);

/// The same, but each Variant has the storage that the record declares.
Result<std::shared_ptr<arrow::Schema>> AvroToArrowStorage(const AvroType& record);

/// Avro JSON for a record named after the table, as Spark names it. Variants are written
/// unshredded, whatever their storage. Refuses names and types that Avro cannot hold.
Result<std::string> ArrowToAvroSchema(const arrow::Schema& schema, std::string_view table_name);

/// A table's Avro schema with Hudi's meta columns in front. Its text is otherwise kept, since Java
/// matches records and fixed types by their names.
Result<std::string> WithMetaFields(std::string_view avro_json);

}  // namespace varlake::hudi
