#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string_view>

#include "varlake/hudi/delete_block.h"

namespace varlake::hudi {

struct BlockHeader {
  std::string_view instant_time;
  /// Avro JSON with meta columns.
  std::string_view schema;
};

/// Appends a data block. `content`, joined, is a whole Parquet file.
Status AppendParquetBlock(arrow::io::OutputStream& log, const BlockHeader& header,
                          std::span<const std::shared_ptr<arrow::Buffer>> content);

/// Appends one block for the deletes that have an ordering value, then one for those that have
/// none. An empty block is left out.
Status AppendDeleteBlock(arrow::io::OutputStream& log, const BlockHeader& header,
                         std::string_view partition, std::span<const DeletedKey> deletes);

}  // namespace varlake::hudi
