#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "varlake/hudi/avro_schema.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/files/avro_spool.h"
#include "varlake/table/files/row_chunk.h"

namespace varlake {

/// What the change files of one commit have in common.
struct ChangeLog {
  hudi::Transaction* transaction;
  hudi::CdcMode mode;
  /// The table's, without meta columns, as text and parsed.
  std::string_view avro_schema;
  const hudi::AvroType* image_type;
  /// The rows that the commit puts into rewritten base files.
  AvroSpool* new_rows;
};

/// Writes the change file of a rewritten base file, and names it in the file's stat. `old_rows` are
/// the stored rows that were left out, and the spool's `destination` has those that were put in.
Status WriteChangeFile(const ChangeLog& log, std::span<const RowChunk> old_rows, size_t destination,
                       hudi::WriteStat& stat);

}  // namespace varlake
