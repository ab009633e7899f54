#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <string>

#include "varlake/hudi/delete_block.h"
#include "varlake/hudi/file_name.h"
#include "varlake/hudi/file_slice.h"
#include "varlake/hudi/transaction.h"
#include "varlake/table/files/avro_spool.h"
#include "varlake/table/files/file_sink.h"

// The files of a commit. They take rows as RowSource::Load() gives them, add Hudi's meta columns,
// and join the transaction when they are finished.

namespace varlake {

/// Must outlive the sinks.
struct CommitTarget {
  hudi::Transaction* transaction;
  /// Both with meta columns.
  std::shared_ptr<arrow::Schema> schema;
  std::string avro_schema;
  /// Whether the table has change data capture.
  bool logs_changes = false;
  hudi::BaseFormat base_format = hudi::BaseFormat::kParquet;
  /// Added to each RowOrigin::task, where other processes write for the same commit.
  int64_t first_task = 0;
};

/// What the meta columns say of new rows.
struct RowOrigin {
  std::string_view instant;
  /// The parts of a sequence number, which counts on from `first_row`.
  int64_t task = 0;
  int64_t first_row = 0;
  std::string_view partition;
  std::string_view file_name;
};

/// `schema` is that of the result. Stored rows keep their commit time and sequence number.
Result<std::shared_ptr<arrow::RecordBatch>> AddMetaColumns(const arrow::RecordBatch& rows,
                                                           const arrow::Schema& schema,
                                                           const RowOrigin& origin);

/// The base file of a new file group.
Result<std::unique_ptr<FileSink>> OpenBaseFile(const CommitTarget& target,
                                               const std::string& partition);

/// Tells the transaction which of `slices` will get a log, which makes creating those cheaper.
Status AnnounceLogs(const CommitTarget& target, std::span<const hudi::FileSlice> slices,
                    std::span<const size_t> logged);

/// A log of a slice, with a Parquet block for each row group and then one for `deletes`.
Result<std::unique_ptr<FileSink>> OpenLogFile(const CommitTarget& target,
                                              const hudi::FileSlice& slice,
                                              std::span<const hudi::DeletedKey> deletes);

/// A whole log of a slice, with Avro blocks for a spool's `destination` and then one for `deletes`.
Status WriteAvroLog(const CommitTarget& target, const hudi::FileSlice& slice, AvroSpool& rows,
                    size_t destination, std::span<const hudi::DeletedKey> deletes);

}  // namespace varlake
