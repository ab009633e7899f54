#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "varlake/expr/row_group.h"
#include "varlake/hudi/log_reader.h"
#include "varlake/storage/read_meter.h"
#include "varlake/table/read/log_merge.h"
#include "varlake/table/read/partial_rows.h"
#include "varlake/table/read/position_merge.h"
#include "varlake/table/snapshot.h"
#include "varlake/util/parallel.h"
#include "varlake/util/row_selection.h"

namespace varlake {

/// The one way to a table's rows: a file slice as row groups, each with the rows that are current.
///
/// Merging looks only at keys and ordering values and moves no row, so every file keeps its own
/// layout, and a filter can never bring back a row that a log has replaced. Thread-safe.
class SliceReader {
 public:
  /// Reads footers and log headers, and makes whole rows of those in partial-update blocks.
  static Result<std::shared_ptr<SliceReader>> Open(std::shared_ptr<const Snapshot> table,
                                                   const hudi::FileSlice& slice,
                                                   const std::shared_ptr<ReadMeter>& meter);

  /// A plain file, all of whose rows are current.
  explicit SliceReader(std::vector<RowGroupPtr> row_groups);

  /// The base file's, then the logs' in order.
  const std::vector<RowGroupPtr>& row_groups() const { return row_groups_; }

  /// Ascending row numbers within the row group, or null for all of its rows.
  Result<const std::vector<int32_t>*> LiveRows(size_t row_group);

  /// The same as a selection for each batch of `batch_rows` rows.
  Result<std::vector<RowSelection>> LiveBatches(size_t row_group, int64_t batch_rows);

  /// Whether the row group's rows take some of their columns from other versions of their keys.
  bool IsPartial(size_t row_group) const {
    return partial_columns_.contains(static_cast<int32_t>(row_group));
  }

 private:
  struct LogPart {
    /// A row group's number, or the keys of a delete block.
    std::optional<size_t> row_group;
    std::vector<hudi::DeletedKey> deletes;
  };
  struct BaseMerge {
    std::vector<int32_t> live_rows;
    /// Log outcomes that lost to a row here.
    std::vector<uint32_t> beaten;
  };

  Status AddLogs(const hudi::FileSlice& slice, const std::shared_ptr<ReadMeter>& meter);
  /// For the parts from `first_part` on, which are the block's.
  Status AddPositions(const hudi::LogBlock& block, size_t first_part);
  /// VisitRowKeys(), with positions for keys where the slice merges by those.
  Status VisitMergeKeys(size_t row_group, const RowKeysVisitor& visit) const;
  Status CompletePartialRows();
  Result<LogMerge*> MergedLogs();
  Result<BaseMerge*> MergedBase(size_t row_group);
  Result<std::vector<std::vector<int32_t>>> FindLiveLogRows();

  std::shared_ptr<const Snapshot> table_;
  std::vector<RowGroupPtr> row_groups_;
  std::vector<LogPart> log_parts_;
  /// If every block says which base rows it stands for, those of each log row group. Keys can
  /// repeat in a base file, and only this tells such rows apart.
  std::optional<std::map<size_t, std::vector<int64_t>>> positions_;
  PartialRows::Columns partial_columns_;
  /// Null if the slice must be merged by key.
  std::unique_ptr<PositionMerge> by_position_;
  Lazy<LogMerge> logs_;
  std::vector<Lazy<BaseMerge>> base_;
  Lazy<std::vector<std::vector<int32_t>>> live_log_rows_;
};

}  // namespace varlake
