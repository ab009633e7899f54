#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "varlake/hudi/delete_block.h"
#include "varlake/hudi/file_slice.h"

namespace varlake::hudi {

struct LogBlock {
  enum class Kind : uint8_t { kParquetData, kAvroData, kDelete };

  Kind kind = Kind::kParquetData;
  /// The write that made the block.
  std::string instant_time;
  /// Avro JSON with meta columns. It can differ from block to block.
  std::string schema;
  /// The rows hold only the columns that changed; the others keep their stored values.
  bool is_partial = false;
  /// See DecodeRecordPositions(). Empty unless they refer to the slice's base file.
  std::string positions;
  /// Where the content is. That of a Parquet block is a whole Parquet file.
  std::string path;
  int64_t offset = 0;
  int64_t length = 0;
};

/// The blocks that count in the timeline's snapshot, in merge order: without those of uncommitted
/// or rolled-back writes, and with log compactions in place of what they replace. Reads no content.
/// Damage is an error, unless the timeline shows that no completed write owns the damaged bytes.
Result<std::vector<LogBlock>> ListLogBlocks(const Timeline& timeline, const FileSlice& slice);

/// The blocks of a change file, whose records read as those of kAvroData blocks do.
Result<std::vector<LogBlock>> ListChangeBlocks(Storage& storage, const std::string& path,
                                               int64_t committed_size);

/// The rows of a kAvroData block, in the block's own schema.
Result<std::shared_ptr<arrow::RecordBatch>> ReadAvroBlock(Storage& storage, const LogBlock& block);

Result<std::vector<DeletedKey>> ReadDeleteBlock(Storage& storage, const LogBlock& block);

}  // namespace varlake::hudi
