#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>

#include "varlake/hudi/delete_block.h"
#include "varlake/hudi/file_slice.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/file_sink.h"

// The files of a commit. They take rows as RowSource::Load() gives them, add Hudi's meta columns,
// and join the transaction when they are finished.

namespace varlake {

/// Must outlive the sinks.
struct CommitTarget {
  hudi::Transaction* transaction;
  /// Both with meta columns.
  std::shared_ptr<arrow::Schema> schema;
  std::string avro_schema;
};

/// The base file of a new file group.
Result<std::unique_ptr<FileSink>> OpenBaseFile(const CommitTarget& target,
                                               const std::string& partition);

/// A log of a slice, with a Parquet block for each row group and then one for `deletes`.
Result<std::unique_ptr<FileSink>> OpenLogFile(const CommitTarget& target,
                                              const hudi::FileSlice& slice,
                                              std::span<const hudi::DeletedKey> deletes);

}  // namespace varlake
