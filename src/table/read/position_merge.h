#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "varlake/expr/row_group.h"
#include "varlake/table/caches/superseded_rows.h"
#include "varlake/table/snapshot.h"
#include "varlake/util/parallel.h"

namespace varlake {

/// Merges a slice without reading a key. Thread-safe.
class PositionMerge {
 public:
  /// Null unless SupersededRows are known for the slice, whose row groups these are.
  static std::unique_ptr<PositionMerge> Open(const Snapshot& table, const hudi::FileSlice& slice,
                                             std::span<const RowGroupPtr> row_groups);

  PositionMerge(SupersededRows superseded, std::span<const RowGroupPtr> row_groups);

  /// As SliceReader::LiveRows().
  Result<const std::vector<int32_t>*> LiveRows(size_t row_group);

  /// For a part of a row group, and counted from `start`. Nothing for all.
  std::optional<std::vector<int32_t>> LiveRowsFrom(size_t row_group, int64_t start,
                                                   int64_t count) const {
    return superseded_.LiveRows(starts_[row_group] + start, count);
  }

 private:
  const SupersededRows superseded_;
  const std::vector<int64_t> starts_;
  std::vector<Lazy<std::optional<std::vector<int32_t>>>> live_rows_;
};

/// The position of each row group's first row, and then of their end.
std::vector<int64_t> StartsOf(std::span<const RowGroupPtr> row_groups);

}  // namespace varlake
