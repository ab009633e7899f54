#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "varlake/table/inspect/row_walk.h"

namespace varlake {

/// Gives each stored row a negative number, as KeyVersion::origin wants it, and finds the few that
/// are reported again. Thread-safe.
class RowPlaces {
 public:
  /// Both must outlive it.
  RowPlaces(const ScanSource& source, const RowReader& reader) : source_(source), reader_(reader) {}

  /// The number of the row group's first row. The others follow it upwards.
  int64_t Add(const RowGroupVisit& visit);

  /// Ordered as a scan gives rows.
  std::tuple<size_t, size_t, int32_t> PlaceOf(int64_t origin) const;

  /// "a.parquet: row 7"
  Result<std::string> Describe(int64_t origin) const;

  Result<std::shared_ptr<arrow::RecordBatch>> Load(int64_t origin) const;

 private:
  Result<RowGroupPtr> RowGroupOf(int64_t origin) const;

  const ScanSource& source_;
  const RowReader& reader_;
  mutable std::mutex mutex_;
  /// Slices and their row groups.
  std::vector<std::pair<size_t, size_t>> row_groups_;
};

}  // namespace varlake
