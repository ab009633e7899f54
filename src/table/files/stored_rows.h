#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "varlake/expr/row_group.h"
#include "varlake/hudi/commit_metadata.h"
#include "varlake/hudi/file_slice.h"
#include "varlake/table.h"
#include "varlake/table/files/file_sink.h"
#include "varlake/table/files/hudi_sinks.h"
#include "varlake/table/files/row_chunk.h"
#include "varlake/table/snapshot.h"

// Carrying a table's rows over into new base files.

namespace varlake {

/// Removes from `rows`, the ascending live rows of a row group of `slices[slice]`, those that are
/// not to be carried over. Called once per row group, from several threads at once.
using RowSieve =
    std::function<Status(size_t slice, const RowGroup& row_group, std::vector<int32_t>& rows)>;

/// How the metadata of a top-level Variant comes.
enum class MetadataForm : uint8_t {
  kAsStored,  ///< As a dictionary where the file has one, which is quicker to write.
  kPlain,     ///< Always as bytes, so that all chunks have one schema.
};

/// The columns that stored rows have, of a schema with meta columns.
std::shared_ptr<arrow::Schema> CarriedColumns(const arrow::Schema& schema);

struct StoredRows {
  /// The base file's rows, then the logs'. They have commit time, sequence number and record key,
  /// then the columns of the schema that was asked for.
  std::vector<RowChunk> chunks;
  int64_t rows = 0;
  /// For DestinationLimits, so that a clustered file keeps its small row groups.
  int64_t row_group_bytes = 0;
};

/// The live rows of each slice, ready for Distribute(). Few rows are decoded at once and held; of
/// many, each chunk is decoded when its turn comes.
///
/// `schema` has meta columns. It is the table's, or one with added or widened columns.
Result<std::vector<StoredRows>> ReadStoredRows(const std::shared_ptr<const Snapshot>& table,
                                               const std::vector<const hudi::FileSlice*>& slices,
                                               const std::shared_ptr<arrow::Schema>& schema,
                                               const Resources& resources,
                                               const RowSieve& sieve = {},
                                               MetadataForm metadata = MetadataForm::kAsStored);

/// A base file that takes stored rows, which keep their commit time and sequence number, and rows
/// as RowSource::Load() gives them, which get new ones. It is written even if it gets no row.
///
/// `stat` names the partition and the file group, and has the previous base file and the counts of
/// inserts, updates and deletes. Once path, size and `num_writes` are filled in, it goes to
/// `on_finish` if there is one, and then to the transaction.
Result<std::unique_ptr<FileSink>> OpenRewrittenBaseFile(
    const CommitTarget& target, hudi::WriteStat stat,
    std::function<Status(hudi::WriteStat&)> on_finish = {});

/// The start of such a stat, for the base file that follows a slice.
hudi::WriteStat StatOfSuccessor(const hudi::FileSlice& slice);

}  // namespace varlake
