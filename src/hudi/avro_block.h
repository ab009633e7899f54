#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

#include "varlake/util/error.h"

namespace varlake::hudi {

/// Decodes the content of an Avro data block into columns, with no tree per record. Variants keep
/// the storage that the schema declares.
Result<std::shared_ptr<arrow::RecordBatch>> DecodeAvroBlock(std::string_view content,
                                                            std::string_view schema_json);

}  // namespace varlake::hudi
