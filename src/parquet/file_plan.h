#pragma once

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include <memory>

#include "varlake/parquet/writer.h"
#include "varlake/shredding/layout.h"
#include "varlake/util/error.h"

namespace varlake {

/// The columns of a Parquet file that is to be written. Shared by the threads that encode it.
struct FilePlan {
  /// `layouts` has an entry for every Variant of `schema`.
  static Result<std::shared_ptr<const FilePlan>> Make(std::shared_ptr<arrow::Schema> schema,
                                                      Layouts layouts, ParquetTuning tuning);

  /// As batches arrive, with Variants unshredded.
  std::shared_ptr<arrow::Schema> schema;
  Layouts layouts;
  ParquetTuning tuning;
  std::shared_ptr<arrow::Schema> shredded_schema;
  parquet::SchemaDescriptor parquet_schema;
};

}  // namespace varlake
