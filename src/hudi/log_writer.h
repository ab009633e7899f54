#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "varlake/hudi/delete_block.h"
#include "varlake/hudi/log_format.h"

namespace varlake::hudi {

struct BlockHeader {
  std::string_view instant_time;
  /// Avro JSON with meta columns.
  std::string_view schema;
};

/// Appends a data block. `content`, joined, is a whole Parquet file.
Status AppendParquetBlock(arrow::io::OutputStream& log, const BlockHeader& header,
                          std::span<const std::shared_ptr<arrow::Buffer>> content);

/// Gathers Avro records into data or change blocks of a handy size.
class AvroBlockWriter {
 public:
  /// `log` and the header's texts must outlive the writer.
  AvroBlockWriter(arrow::io::OutputStream& log, BlockType type, BlockHeader header)
      : log_(log), type_(type), header_(header) {}

  Status Add(std::string_view datum);

  /// Appends the records that are still waiting.
  Status Flush();

 private:
  arrow::io::OutputStream& log_;
  const BlockType type_;
  const BlockHeader header_;
  std::string records_;
  int32_t count_ = 0;
};

/// Appends one block for the deletes that have an ordering value, then one for those that have
/// none. An empty block is left out.
Status AppendDeleteBlock(arrow::io::OutputStream& log, const BlockHeader& header,
                         std::string_view partition, std::span<const DeletedKey> deletes);

}  // namespace varlake::hudi
