#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

namespace varlake {

/// The schema in the types that a table gives back: Avro has no tinyint or smallint.
Result<std::shared_ptr<arrow::Schema>> AsTableTypes(const arrow::Schema& schema);

/// The table's columns once `wanted` is declared for them: in their old order and as required as
/// they were, then the new ones. Struct members may be added too, and types widened as Hudi reads
/// them without rewriting files. Any other difference is an error that names the column.
Result<std::shared_ptr<arrow::Schema>> EvolveSchema(const arrow::Schema& stored,
                                                    const arrow::Schema& wanted);

}  // namespace varlake
