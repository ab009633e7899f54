#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "varlake/storage/file_range.h"
#include "varlake/storage/read_meter.h"
#include "varlake/table.h"
#include "varlake/table/read/folder_columns.h"
#include "varlake/table/read/slice_reader.h"
#include "varlake/util/error.h"

namespace varlake {

/// A table or a set of Parquet or Vortex files, as slices that are opened when their turn comes.
struct ScanSource {
  /// Heeds the options' `variant_columns`, `as_of` and `read_optimized`.
  static Result<ScanSource> Open(const std::vector<std::string>& paths, const ScanOptions& options,
                                 const std::shared_ptr<ReadMeter>& meter);

  /// The slices of a snapshot.
  static ScanSource Of(const std::shared_ptr<const Snapshot>& table,
                       const std::shared_ptr<ReadMeter>& meter);

  /// With Variants unshredded.
  std::shared_ptr<arrow::Schema> schema;
  /// Columns that `*` leaves out.
  std::vector<std::string> hidden;
  std::vector<std::function<Result<std::shared_ptr<SliceReader>>()>> slices;
  int64_t files = 0;
  int64_t bytes = 0;
  /// Where this is an older or a partial view of a table, opens its latest snapshot.
  std::function<Result<ScanSource>()> latest;
  /// What the slices are opened from: a snapshot, or if that is null, these files.
  std::shared_ptr<const Snapshot> table;
  std::vector<std::pair<FileRange, FolderValues>> plain_files;
};

/// Starts the options' query. `meter` is the one that the source was opened with.
Result<std::shared_ptr<ScanReader>> StartScan(ScanSource source, const ScanOptions& options,
                                              std::shared_ptr<ReadMeter> meter);

}  // namespace varlake
