#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "varlake/util/error.h"

namespace varlake::python {

/// A stream has one schema, so each column of text is made plain or a dictionary, as that has it.
Result<std::shared_ptr<arrow::RecordBatch>> WithTextAsIn(
    const std::shared_ptr<arrow::Schema>& schema, const arrow::RecordBatch& batch);

}  // namespace varlake::python
