#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <set>

namespace parquet {
class SchemaDescriptor;
}

// INT96 is what Spark writes for a `timestamp`, so it is read as an instant. Arrow's reader gives
// it no time zone.

namespace varlake {

std::shared_ptr<arrow::DataType> Int96Type();

/// A batch that Arrow has read of `leaves`, with that type for those that are INT96.
std::shared_ptr<arrow::RecordBatch> WithInt96Type(const arrow::RecordBatch& batch,
                                                  const parquet::SchemaDescriptor& schema,
                                                  const std::set<int>& leaves);

}  // namespace varlake
