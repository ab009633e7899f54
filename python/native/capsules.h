#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "calls.h"

// Arrow's PyCapsule interface. Python's Arrow is another copy of the library, perhaps of another
// version, so no C++ object of Arrow's ever crosses.

namespace varlake::python {

nb::capsule ExportSchema(const arrow::Schema& schema);
nb::capsule ExportStream(std::shared_ptr<arrow::RecordBatchReader> reader);

/// What `__arrow_c_array__` returns.
nb::tuple ExportArray(const arrow::Array& array);
nb::tuple ExportBatch(const arrow::RecordBatch& batch);

/// From an object with `__arrow_c_array__`.
std::shared_ptr<arrow::Array> ImportArray(nb::handle source);
std::shared_ptr<arrow::RecordBatch> ImportBatch(nb::handle source);

/// From what `__arrow_c_stream__` returned.
std::shared_ptr<arrow::RecordBatchReader> ImportStream(const nb::capsule& stream);

}  // namespace varlake::python
